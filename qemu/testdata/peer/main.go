// Peer is the machine's side of the network's boot tests. Its first argument names what it does.
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

var modes = map[string]func(args []string){"echo": echo, "farewell": farewell, "call": call}

func main() {
	log.SetFlags(0)
	modes[os.Args[1]](os.Args[2:])
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// echo sends back what comes to port 7, by TCP and by UDP, until its input ends.
// A datagram "tell ADDRESS" is first passed on there.
func echo([]string) {
	listener, socket := must(net.Listen("tcp", ":7")), must(net.ListenPacket("udp", ":7"))
	go func() {
		for {
			conn := must(listener.Accept())
			go func() {
				defer conn.Close()
				must(io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}))
			}()
		}
	}()
	go func() {
		for buffer := make([]byte, 1<<16); ; {
			n, from, err := socket.ReadFrom(buffer)
			must(n, err)
			if other, found := strings.CutPrefix(string(buffer[:n]), "tell "); found {
				socket.WriteTo(buffer[:n], must(net.ResolveUDPAddr("udp", other))) // the test sees whether it arrives
			}
			must(socket.WriteTo(buffer[:n], from))
		}
	}()
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}

// farewell writes so many bytes to its first client, and exits without closing anything.
func farewell(args []string) {
	conn := must(must(net.Listen("tcp", ":7")).Accept())
	must(io.CopyN(conn, rand.NewChaCha8([32]byte{}), must(strconv.ParseInt(args[0], 10, 64))))
	os.Exit(0)
}

// call listens, and then prints what a server says, or why it cannot be reached and how long that took to learn.
func call(args []string) {
	defer must(net.Listen("tcp", ":7")).Close()
	start := time.Now()
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		fmt.Printf("%v, after %d s\n", err, int(time.Since(start).Seconds()))
		return
	}
	must(io.Copy(os.Stdout, conn))
	if bundle, err := os.ReadFile("/etc/ssl/certs/ca-certificates.crt"); err == nil {
		fmt.Printf("trusts %s\n", bundle)
	}
}
