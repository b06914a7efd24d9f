package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/qemu"
)

// terminations returns the signals that end any command, unless it passes them on to a program.
func terminations() []os.Signal {
	signals := []os.Signal{syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// cancelOn is signal.NotifyContext with a cause that says which signal came.
func cancelOn(parent context.Context, signals ...os.Signal) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, signals...)
	go func() {
		select {
		case s := <-caught:
			cancel(qemu.SignalError{Signal: s.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(caught)
		cancel(nil)
	}
}

// cancelOnAny is cancelOn for Ctrl-C and the terminations.
func cancelOnAny(parent context.Context) (ctx context.Context, stop func()) {
	return cancelOn(parent, append(terminations(), os.Interrupt)...)
}

// programSignals returns the signals that "lagom run" passes on.
func programSignals() (signals chan os.Signal, stop func()) {
	signals = make(chan os.Signal, 16)
	signal.Notify(signals, append(terminations(), os.Interrupt, syscall.SIGUSR1, syscall.SIGUSR2)...)
	return signals, func() { signal.Stop(signals) }
}

// startedByGoTest recognises the arguments that the go command gives every test binary.
func startedByGoTest(args []string) bool { return slices.Contains(args, "-test.paniconexit0") }

// terminateWithParent adds SIGTERM to signals if the parent process dies. The go
// command, which "lagom test" becomes, dies of SIGTERM or SIGHUP without telling
// its tests. If they were sent the signal too, they are not given a second.
func terminateWithParent(ctx context.Context, signals chan<- os.Signal) {
	const lookInterval = 100 * time.Millisecond
	parent := os.Getppid()
	ctx, stop := cancelOn(ctx, slices.DeleteFunc(terminations(), func(s os.Signal) bool { return s == syscall.SIGQUIT })...)
	go func() {
		defer stop()
		for orphaned := false; !orphaned; {
			// One more interval follows the death, for a signal to the whole group to arrive.
			orphaned = os.Getppid() != parent
			select {
			case <-time.After(lookInterval):
			case <-ctx.Done():
				return
			}
		}
		signals <- syscall.SIGTERM
	}()
}
