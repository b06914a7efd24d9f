//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
	"github.com/lagom-os/lagom/sched"
)

// In these trials the client takes the measure. It is the host, but for serveForEver.

var (
	begin, end = make(chan struct{}), make(chan struct{})
	served     atomic.Int64
)

func greet(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, trial.Answer) }

// listenForHost starts the server, if a trial needs it. The host calls as soon as it sees the greeting.
func listenForHost(args []string) error {
	if !slices.ContainsFunc(args, func(arg string) bool { return trial.Name(arg).HasClient() }) {
		return nil
	}
	listener, err := net.Listen("tcp", fmt.Sprint(":", trial.Port))
	if err != nil {
		return err
	}
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		greet(w, r)
	})
	http.HandleFunc(trial.BeginPath, func(http.ResponseWriter, *http.Request) { <-begin })
	http.HandleFunc(trial.EndPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "0")
		_ = http.NewResponseController(w).Flush() // the machine may stop next; if this fails, the host will say so
		end <- struct{}{}
	})
	go http.Serve(listener, nil)
	return nil
}

func serve() (trial.Report, error) {
	begin <- struct{}{}
	<-end
	return trial.Report{}, nil
}

// serveCounting takes in all that the machine does for the requests, in interrupts and in the kernel's tasks too.
func serveCounting() (trial.Report, error) {
	if guest.OnLinux() {
		if err := errors.Join(os.MkdirAll("/proc", 0o755), unix.Mount("proc", "/proc", "proc", 0, "")); err != nil {
			return trial.Report{}, err
		}
	}
	begin <- struct{}{}
	served.Store(0)
	before, err1 := busyTime()
	report := guest.Measure(func() int {
		<-end
		return int(served.Load())
	})
	after, err2 := busyTime()
	report.Value = float64(after-before) / float64(report.Operations)
	return report, errors.Join(err1, err2)
}

// busyTime returns how long a machine with one CPU has not been idle, to a hundredth of a second.
func busyTime() (time.Duration, error) {
	var up, idle float64
	text, err := os.ReadFile("/proc/uptime")
	if err == nil {
		_, err = fmt.Sscan(string(text), &up, &idle)
	}
	return time.Duration((up - idle) * float64(time.Second)), err
}

// serveBeside has a program spin meanwhile.
func serveBeside(nice sched.Nice) (trial.Report, error) {
	stop, err := guest.BackgroundAt(nice, os.Args[0], trial.Batch)
	if err != nil {
		return trial.Report{}, err
	}
	report, err := serve()
	return report, errors.Join(err, stop())
}

// serveForEver is for a client in the same machine.
func serveForEver() (trial.Report, error) {
	listener, err := net.Listen("tcp", fmt.Sprint(":", trial.Port))
	if err != nil {
		return trial.Report{}, err
	}
	guest.Begun()
	guest.Lapped() // the client knows whether it has been served
	return trial.Report{}, http.Serve(listener, http.HandlerFunc(greet))
}
