package qemu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
)

type panickyWriter struct{}

func (panickyWriter) Write([]byte) (int, error) { panic("out of ink") }

func TestPanicInAWriterEndsTheRunWithAnError(t *testing.T) {
	m := scriptedMachine(t, `echo booting; exec sleep 60`)
	if _, err := m.Run(t.Context(), Session{Log: panickyWriter{}}); err == nil || !strings.Contains(err.Error(), "panic: out of ink") {
		t.Errorf("got %v", err)
	}
}

func TestFailureQuotesOnlyTheEndOfTheLog(t *testing.T) {
	m := scriptedMachine(t, `seq 10000`)
	_, err := m.Run(t.Context(), Session{})
	if err == nil || !strings.Contains(err.Error(), "log ends:\n  9981\n") || !strings.HasSuffix(err.Error(), "\n  10000") {
		t.Errorf("got %v", err)
	}
}

func TestQEMUIsGoneWhenRunReturns(t *testing.T) {
	m := scriptedMachine(t, `echo $$; exec sleep 60`)
	ctx, cancel := context.WithCancel(t.Context())
	log, logWriter := io.Pipe()
	pid := make(chan int, 1)
	go func() {
		defer cancel()
		var n int
		fmt.Fscanln(log, &n)
		pid <- n
	}()
	if _, err := m.Run(ctx, Session{Log: logWriter}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if err := syscall.Kill(<-pid, 0); err != syscall.ESRCH {
		t.Errorf("looking for QEMU gave %v", err)
	}
}
