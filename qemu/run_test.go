package qemu

import (
	"strings"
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
