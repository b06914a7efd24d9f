package qemu

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/job"
)

// guestSignals are those that a Session passes on. The host's numbers may not be Linux's.
var guestSignals = map[os.Signal]abi.HostSignal{
	syscall.SIGHUP:  abi.SIGHUP,
	syscall.SIGINT:  abi.SIGINT,
	syscall.SIGQUIT: abi.SIGQUIT,
	syscall.SIGUSR1: abi.SIGUSR1,
	syscall.SIGUSR2: abi.SIGUSR2,
	syscall.SIGTERM: abi.SIGTERM,
}

// A SignalError is the error of work that a signal ended.
type SignalError struct {
	Signal syscall.Signal
	Grace  time.Duration // if not 0, the program was given the signal and outlasted this
}

func (e SignalError) Error() string {
	if e.Grace == 0 {
		return e.Signal.String()
	}
	return fmt.Sprintf("the program still ran %v after signal %d (%v), so the machine was ended", e.Grace, int(e.Signal), e.Signal)
}

const (
	insistTime = 2 * time.Second // a second SIGINT this soon ends the run

	// After a time-out, the goroutine dump is awaited until stderr has been quiet
	// for dumpQuietTime, but no longer than dumpTime.
	dumpQuietTime = 2 * time.Second
	dumpTime      = 10 * time.Second

	writeBackTime = 10 * time.Second // for a killed program's mappings to reach the shared folders
)

// relay passes a signal on to the first program, or ends the run.
func (r *run) relay(s os.Signal) {
	guest, known := guestSignals[s]
	if !known {
		return
	}
	ended := SignalError{Signal: s.(syscall.Signal)}
	asksToEnd := guest == abi.SIGTERM || guest == abi.SIGHUP
	runs := r.hasProgram.Load() && !r.hasEnded()
	switch {
	case !runs && (guest == abi.SIGUSR1 || guest == abi.SIGUSR2):
		return // kept until the program starts, it would kill it before its handler is set
	case !runs, guest == abi.SIGINT && time.Since(r.lastInterrupt) < insistTime, asksToEnd && r.Grace == 0:
		r.end(ended)
		return
	case guest == abi.SIGINT:
		r.lastInterrupt = time.Now()
	case asksToEnd && r.graceOver == nil:
		ended.Grace = r.Grace
		r.graceOver, r.outlasted = job.After(r.ctx, r.Grace), ended
	}
	r.input.signal(guest)
}

// awaitGoroutineDump sends SIGQUIT, on which a Go program prints its goroutines
// and exits. The program may also ignore it, or the kernel be stuck.
func (r *run) awaitGoroutineDump(drained <-chan struct{}) {
	r.input.signal(abi.SIGQUIT)
	limit := job.After(r.ctx, dumpTime)
	printed, quiet := r.stderr.written.Load(), job.After(r.ctx, dumpQuietTime)
	for {
		select {
		case <-quiet:
			if r.stderr.written.Load() == printed {
				return
			}
			printed, quiet = r.stderr.written.Load(), job.After(r.ctx, dumpQuietTime)
		case s := <-r.Signals:
			if s != syscall.SIGUSR1 && s != syscall.SIGUSR2 {
				return
			}
		case <-limit:
			return
		case <-r.programEnded:
			return
		case <-drained:
			return
		case <-r.ctx.Done():
			return
		}
	}
}

// awaitWriteBack comes before the end of a machine that can write to a shared folder. What its
// programs have stored through mappings is still in its memory. So the first program gets
// SIGKILL, on which the kernel writes that back and powers off. A kernel that is stuck does not.
func (r *run) awaitWriteBack(drained <-chan struct{}) {
	writable := slices.ContainsFunc(r.machine.Shares, func(s Share) bool { return !s.ReadOnly })
	if !writable || !r.hasKernel.Load() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background()) // the run's own has ended
	defer cancel()
	go r.input.send(abi.Escape, abi.FrameSignal, byte(abi.SIGKILL)) // it blocks if QEMU has hung
	for limit := job.After(ctx, writeBackTime); ; {
		select {
		case s := <-r.Signals:
			if s == syscall.SIGINT {
				return
			}
		case <-drained: // perhaps since Stdout has failed. The kernel must still get its last words out
			if r.hasExited.Load() {
				return
			}
			drained = nil
			go io.Copy(io.Discard, r.qemu.output)
			go io.Copy(io.Discard, r.qemu.fast)
		case <-limit:
			return
		case <-r.qemu.gone:
			return
		}
	}
}
