package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/console"
)

// foreground starts or continues a job, and waits for it. From the moment that
// it may run, Ctrl-C is the program's to act on, and cancels the rest of the
// line only if the program dies of it, or is too starved to act.
func (sh *shell) foreground(ctx context.Context, start func() (*job, error)) error {
	return sh.in.HoldInterrupts(func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		j, err := start()
		if err != nil {
			return err
		}
		return sh.lendConsole(j)
	})
}

// keySignals says what each key sends. Ctrl-Z is not SIGTSTP, which a program may
// ignore: there is no other console to kill it from.
var keySignals = map[console.Key]signalNumber{console.Interrupt: sigInt, console.Quit: sigQuit, console.Suspend: sigStop}

// lendConsole gives a job the console until it ends or stops, and returns its status.
func (sh *shell) lendConsole(j *job) status {
	var gotCtrlC atomic.Bool
	untilKey, keyPressed := context.WithCancel(context.Background())
	defer keyPressed()
	stdin := j.stdin
	j.stdin = nil // or the job's end would close it with input unread
	loan := sh.in.Lend(stdin, func(key console.Key) {
		if sh.interactive {
			fmt.Fprintln(sh.stdout, key)
		}
		if key == console.Interrupt {
			gotCtrlC.Store(true)
		}
		sh.report("shell", sh.jobs.signal(j, keySignals[key]))
		keyPressed()
	})
	var starved *abi.Task
	if sh.jobs.await(untilKey, j) != nil {
		starved = sh.awaitUnlessStarved(j)
	}
	loan.End()
	if j.state.phase == stopped {
		_ = awaitEffect(context.Background(), []abi.TaskID{j.pid}, func(pid abi.TaskID) bool { return hasStopped(sh.kernel, pid) }) // which only cancelling can fail
	}
	if stdin != nil {
		sh.in.Unread(stdin.TakeBack())
	}
	j.stdin = stdin
	j.tidy()

	if starved != nil {
		fmt.Fprintf(sh.stderr, "shell: %s is starved of CPU %d, so %s is left in the background with its signal; kill -9 %[3]s ends it\n",
			label(*starved), starved.CPU, j.name())
		sh.abandoned = true
		return interrupted
	}
	sh.abandoned = gotCtrlC.Load() && j.state.signal == sigInt
	if j.state.phase == done || sh.abandoned {
		sh.jobs.markTold(j)
	}
	sh.announce(j)
	return j.state.status()
}

// starvedAfter is how long a thread must be ready, and not run, to count as starved.
const starvedAfter = 500 * time.Millisecond

// awaitUnlessStarved waits for a job that a key has signalled. A handler needs a CPU
// like any other code, so it gives up if a thread is starved, and returns that thread.
func (sh *shell) awaitUnlessStarved(j *job) *abi.Task {
	ran := map[abi.TaskID]time.Duration{} // by each thread that was ready at the last look
	for {
		threads, _ := threadsOf(sh.kernel, abi.Task{ID: j.pid, Program: j.pid}) // with none, the wait goes on
		before := ran
		ran = map[abi.TaskID]time.Duration{}
		for _, t := range threads {
			if t.State != abi.Runnable {
				continue
			}
			if onCPU, wasReady := before[t.ID]; wasReady && onCPU == t.Counters.OnCPU {
				return &t
			}
			ran[t.ID] = t.Counters.OnCPU
		}
		ctx, cancel := context.WithTimeout(context.Background(), starvedAfter)
		err := sh.jobs.await(ctx, j)
		cancel()
		if err == nil {
			return nil
		}
	}
}
