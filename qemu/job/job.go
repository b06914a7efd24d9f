// Package job makes this process behave as one job of the user's shell, although
// its QEMUs have sessions of their own and so get no signal from the terminal.
//
// On SIGTSTP, which Ctrl-Z sends, it pauses all that OnStop has been told of and
// stops the process. On SIGCONT it resumes them. Its timers do not count the time between.
package job

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A hook is something that is paused along with the process.
type hook struct{ pause, resume func() }

// state is locked for the whole of a stop, so that no goroutine sees the time
// that has passed without seeing that it was spent stopped.
var state struct {
	sync.Mutex
	hooks   []*hook
	stopped time.Duration // in all
}

var catchStops = sync.OnceFunc(func() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for s := range signals {
			if s == syscall.SIGTSTP && !lacksShell() {
				stop(signals)
			}
		}
	}()
})

// OnStop has pause called before the process stops and resume after it continues,
// until remove is called. Neither may call this package, except for InForeground.
func OnStop(pause, resume func()) (remove func()) {
	catchStops()
	h := &hook{pause, resume}
	state.Lock()
	defer state.Unlock()
	state.hooks = append(state.hooks, h)
	return func() {
		state.Lock()
		defer state.Unlock()
		state.hooks = slices.DeleteFunc(state.hooks, func(other *hook) bool { return other == h })
	}
}

// stop returns once the process has been stopped and continued.
func stop(signals <-chan os.Signal) {
	state.Lock()
	defer state.Unlock()
	start := time.Now()
	for _, h := range slices.Backward(state.hooks) {
		h.pause()
	}
	// Go cannot give a signal that it has caught its default action back, so SIGTSTP will not do.
	syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	for <-signals != syscall.SIGCONT { // this thread may run on for a moment before it stops
	}
	for _, h := range state.hooks {
		h.resume()
	}
	state.stopped += time.Since(start)
}

// lacksShell reports whether the process has a terminal to itself, as under
// "ssh -t". Nothing could then continue it, and so the system ignores Ctrl-Z too.
func lacksShell() bool {
	if session, err := unix.Getsid(0); err != nil || session != unix.Getpgrp() {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		terminal.Close()
	}
	return err == nil
}

// Stopped returns how long the process has been stopped, in all.
func Stopped() time.Duration {
	state.Lock()
	defer state.Unlock()
	return state.stopped
}
