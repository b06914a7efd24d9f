//go:build linux

package main

import (
	"errors"
	"io"
	"os"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

// pipeTrip measures a short message and its echo between two ordinary goroutines, over
// two pipes. They wait in Go's poller, so a trip uses read, write and epoll_pwait.
func pipeTrip() (trial.Report, error) {
	const size = 64
	calls, caller, err := os.Pipe()
	if err != nil {
		return trial.Report{}, err
	}
	defer caller.Close()
	answers, answerer, err := os.Pipe()
	if err != nil {
		return trial.Report{}, errors.Join(err, calls.Close())
	}
	defer answers.Close()
	go func() {
		defer calls.Close()
		defer answerer.Close() // so if it fails, the caller does too
		for message := make([]byte, size); relay(calls, answerer, message) == nil; {
		}
	}()

	message := make([]byte, size)
	trips := func(n int) int {
		for i := 0; i < n && err == nil; i++ {
			err = relay(answers, caller, message)
		}
		return n
	}
	_, err = caller.Write(message)
	trips(batch)
	report := guest.Measure(func() int { return trips(guest.Repeats * batch) })
	return report, err
}

// relay reads a message and sends it on.
func relay(from, to *os.File, message []byte) error {
	if _, err := io.ReadFull(from, message); err != nil {
		return err
	}
	_, err := to.Write(message)
	return err
}
