// Package selftest measures the scheduler from inside the kernel, on the machine
// that it runs on: the boot's self-tests, the wake-up probe, and spinners for load.
//
// The boot CPU's idle task leads each test and probe, and starts workers for it.
// A program that asks for one reaches that task by a cross-CPU call.
//
// This package is a part of the kernel, and no API for programs: theirs is package sched.
package selftest

import (
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
)

type test struct {
	name string
	run  func(*trial)
}

// tests go from the most basic to the least, so that a fault is reported by
// the test that is about it.
var tests = [...]test{
	{"TestIdleWake", testIdleWake},
	{"TestIdleTakesTurns", testIdleTakesTurns},
	{"TestWakeStorm", testWakeStorm},
	{"TestEevdf", testEevdf},
}

// A trial collects one test's result.
type trial struct {
	abi.SelfTest
	tooSlow bool // it failed on a time, which a slow machine could explain
}

func (t *trial) logf(format string, args ...any) {
	line := text.Append(t.Text[:t.Len:len(t.Text)-1], format, args...)
	t.Text[len(line)] = '\n'
	t.Len = uint32(min(len(line)+1, len(t.Text)-1))
}

func (t *trial) failf(format string, args ...any) {
	t.Verdict = abi.Fail
	t.logf(format, args...)
}

func (t *trial) skipf(format string, args ...any) {
	t.Verdict = abi.Skip
	t.logf(format, args...)
}

func (t *trial) failed() bool { return t.Verdict == abi.Fail }

// maxRepeats is how often a window may be repeated because of stalls.
const maxRepeats = 3

// timed runs a window that measures time. If it fails although the machine was
// the test's alone, the test fails. If a stall shows that the host took a CPU
// away meanwhile, the window proves nothing and is repeated.
func (t *trial) timed(window func()) {
	for repeats := 0; !t.failed(); repeats++ {
		console.Flush(kernel.Now().Add(time.Second))
		stalls, logged := kernel.Stalls(), t.Len
		window()
		if !t.failed() {
			return
		}
		t.tooSlow = true
		if kernel.Stalls() == stalls || repeats == maxRepeats {
			return
		}
		t.Verdict, t.tooSlow, t.Len = abi.Pass, false, logged
		t.logf("a window failed while a timer was over %v late, so the host had the CPU: repeating it", kernel.StallTime)
	}
}

// current is the test that is running. There is one at a time.
var current trial

func (test *test) runHere() *trial {
	t := &current
	*t = trial{SelfTest: abi.SelfTest{Name: abi.NameOf(test.name), Verdict: abi.Pass}}
	start := kernel.Now()
	test.run(t)
	t.Elapsed = kernel.Now().Since(start)
	return t
}

// Names reports whether word names a test: in any case, with or without "Test".
func Names(word, test string) bool {
	return strings.EqualFold(word, test) || strings.EqualFold(word, test[len("Test"):])
}

// Known reports whether word names any test.
func Known(word string) bool {
	for i := range tests {
		if Names(word, tests[i].name) {
			return true
		}
	}
	return false
}

// AtBoot runs the tests that are wanted, printing as go test -v does. It stops
// the machine if one fails.
func AtBoot(wanted func(name string) bool) {
	ran := false
	for i := range tests {
		if test := &tests[i]; wanted(test.name) {
			kernel.Logf("=== RUN   %s", test.name)
			test.runHere().report()
			ran = true
		}
	}
	if ran {
		kernel.Logf("PASS")
	}
}

func (t *trial) report() {
	stream := abi.KernelLog
	if t.failed() {
		stream = abi.Fatal
	}
	start := uint32(0)
	for i := range t.Len {
		if t.Text[i] == '\n' {
			kernel.Reportf(stream, "    %s", t.Text[start:i])
			start = i + 1
		}
	}
	verdict := [...]string{abi.Pass: "PASS", abi.Fail: "FAIL", abi.Skip: "SKIP"}[t.Verdict]
	kernel.Reportf(stream, "--- %s: %s (%hs)", verdict, t.Name.Bytes(), int(t.Elapsed/(10*time.Millisecond)))
	switch {
	case t.tooSlow:
		kernel.Fatalf("FAIL: the boot has stopped. If this machine is just slow or crowded, boot with selftest=off")
	case t.failed():
		kernel.Fatalf("FAIL: the boot has stopped")
	}
}

// busy is set while a program's request is being served.
var busy atomic.Bool

var (
	requestedTest *test
	testCall      = kernel.CrossCall{Do: runRequestedTest}
)

func runRequestedTest() { requestedTest.runHere() }

// Serve answers a program's abi.SelfTest.
func Serve(r *abi.SelfTest) syscall.Errno {
	if r.Index >= uint32(len(tests)) {
		return syscall.ENOENT
	}
	test := &tests[r.Index]
	r.Name, r.Verdict, r.Elapsed, r.Len = abi.NameOf(test.name), abi.NotRun, 0, 0
	if !r.Run {
		return 0
	}
	if !busy.CompareAndSwap(false, true) {
		return syscall.EBUSY
	}
	requestedTest = test
	testCall.RunOn(kernel.BootCPU)
	r.Verdict, r.Elapsed, r.Len, r.Text = current.Verdict, current.Elapsed, current.Len, current.Text
	busy.Store(false)
	return 0
}
