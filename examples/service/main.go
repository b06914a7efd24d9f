// Service is an ordinary HTTP server, which knows nothing of Lagom:
//
//	lagom run -publish 8080 ./examples/service
//	curl localhost:8080
//	curl --data-binary @README.md localhost:8080/sha256
//
// Ctrl-C lets the requests in progress finish, and ends it.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	address := flag.String("listen", ":8080", "the `address` to listen on")
	flag.Parse()
	http.HandleFunc("GET /{$}", greet)
	http.HandleFunc("POST /sha256", digest)
	if err := serve(*address); err != nil {
		log.Fatal(err)
	}
}

func greet(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintf(w, "Hello from Go on %s. CPUs: %d\n", runtime.GOARCH, runtime.NumCPU())
}

func digest(w http.ResponseWriter, r *http.Request) {
	sum := sha256.New()
	if _, err := io.Copy(sum, r.Body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, "%x\n", sum.Sum(nil))
}

// serve returns after a signal, or if the server fails.
func serve(address string) error {
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Println("listening on", listener.Addr())
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
		return server.Shutdown(context.Background())
	}
}
