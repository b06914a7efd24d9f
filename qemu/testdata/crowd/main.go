//go:build linux

// Crowd is a program whose threads keep coming. It stops itself once it has a
// few, for a script to wait on, and makes more when it is continued.
package main

import (
	"log"
	"os"
	"runtime"
	"syscall"
	"time"
)

func main() {
	addThreads(3)
	if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
		log.Fatal(err)
	}
	addThreads(40)
	time.Sleep(time.Hour)
}

func addThreads(n int) {
	for range n {
		locked := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			close(locked)
			select {}
		}()
		<-locked
		time.Sleep(5 * time.Millisecond)
	}
}
