// Server keeps files in a folder, for the soak to put and get while the machine is tortured.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("torture: server: ")
	dir := os.Args[1]
	http.Handle("GET /", http.FileServer(http.Dir(dir)))
	http.HandleFunc("PUT /{name}", func(w http.ResponseWriter, r *http.Request) {
		data, err := io.ReadAll(r.Body)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(r.PathValue("name"))), data, 0o666)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe(":80", nil))
}
