// Signals prints "ready", and then treats signals as its argument says.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	caught := make(chan os.Signal, 8)
	if os.Args[1] != "default" {
		signal.Notify(caught, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTERM)
	}
	fmt.Println("ready")
	for {
		select {
		case s := <-caught:
			fmt.Println("caught", s)
			if s == syscall.SIGTERM && os.Args[1] == "graceful" {
				time.Sleep(100 * time.Millisecond)
				fmt.Println("shut down")
				os.Exit(3)
			}
		case <-time.After(time.Hour):
		}
	}
}
