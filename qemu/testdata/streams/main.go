// Streams works the standard streams in the way that its argument names.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	switch os.Args[1] {
	case "cat":
		if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
			log.Fatal(err)
		}
	case "alternate": // and exit at once after the last write
		for i := range 20_000 {
			fmt.Fprintln([]io.Writer{os.Stdout, os.Stderr}[i%2], i)
		}
		os.Exit(7)
	case "deaf": // after one byte, so that the host sends all it can
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGUSR1)
		os.Stdin.Read(make([]byte, 1))
		fmt.Println("ready")
		fmt.Println(<-signals)
	case "mode":
		info, err := os.Stdin.Stat()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(info.Mode())
	case "date": // for each line of input
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println(time.Now().UnixNano())
		}
	}
}
