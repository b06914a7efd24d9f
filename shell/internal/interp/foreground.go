package interp

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// Foreground starts or continues a job, and waits for it. From the moment that
// it may run, Ctrl-C is the program's to act on, and cancels the rest of the
// line only if the program dies of it, cannot have acted on it, or is too starved to.
func (sh *Shell) Foreground(ctx context.Context, start func() (*job.Job, error)) error {
	return sh.In.HoldInterrupts(func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		j, err := start()
		if err != nil {
			return err
		}
		return sh.runInForeground(j)
	})
}

// keySignals says what each key sends. Ctrl-Z is not SIGTSTP, which a program may
// ignore: there is no other console to kill it from.
var keySignals = map[console.Key]sys.Signal{console.Interrupt: sys.SigInt, console.Quit: sys.SigQuit, console.Suspend: sys.SigStop}

// runInForeground gives a job the console until it ends or stops, and returns its status.
func (sh *Shell) runInForeground(j *job.Job) exit.Status {
	var gotCtrlC, unheard atomic.Bool
	untilKey, keyPressed := context.WithCancel(context.Background())
	defer keyPressed()
	stdin := j.Stdin
	j.Stdin = nil // or the job's end would close it with input unread
	terminal := sh.In.Attach(stdin, func(key console.Key) {
		if sh.Interactive {
			fmt.Fprintln(sh.Stdout, key)
		}
		if key == console.Interrupt {
			sh.Jobs.Collect()
			gotCtrlC.Store(true)
			// A job that ends by itself just now has not chosen to go on, and in a loop that is likely.
			unheard.Store(!j.MayCatch || sh.Jobs.Processes(j) == nil)
		}
		report(sh.Stderr, "shell", sh.Jobs.Signal(j, keySignals[key]))
		keyPressed()
	})
	var starved *abi.Task
	if sh.Jobs.Await(untilKey, j) != nil {
		starved = sh.awaitUnlessStarved(j)
	}
	terminal.Detach()
	if j.State.Phase == sys.Stopped {
		_ = awaitEffect(context.Background(), sh.Jobs.Processes(j), func(pid abi.TaskID) bool { return sys.HasStopped(sh.Kernel, pid) }) // which only cancelling can fail
	}
	if stdin != nil {
		sh.In.Unread(stdin.TakeBack())
	}
	j.Stdin = stdin
	j.Tidy()

	if starved != nil {
		fmt.Fprintf(sh.Stderr, "shell: %s is starved of CPU %d, so %s is left in the background with its signal; kill -9 %[3]s ends it\n",
			format.Task(*starved), starved.CPU, j.Name())
		sh.abandoned = true
		return exit.Interrupted
	}
	sh.abandoned = gotCtrlC.Load() && sh.Jobs.DiedOf(j, sys.SigInt) || unheard.Load() && j.State.Ended()
	if j.State.Phase == sys.Stopped {
		sh.jump = jump{loops: sh.loops} // or a loop would start the program again at once
	}
	if j.State.Phase == sys.Done || sh.abandoned {
		sh.Jobs.MarkReported(j)
	}
	sh.Announce(j)
	if sh.abandoned && unheard.Load() {
		return exit.Interrupted
	}
	return j.State.Status()
}

// starvedAfter is how long a thread must be ready, and not run, to count as starved.
const starvedAfter = 500 * time.Millisecond

// awaitUnlessStarved waits for a job that a key has signalled. A handler needs a CPU
// like any other code, so it gives up if a thread is starved, and returns that thread.
func (sh *Shell) awaitUnlessStarved(j *job.Job) *abi.Task {
	ran := map[abi.TaskID]time.Duration{} // by each thread that was ready at the last look
	for {
		var programs []abi.Task
		for _, pid := range sh.Jobs.Processes(j) {
			programs = append(programs, abi.Task{ID: pid, Program: pid})
		}
		threads, _ := sys.ThreadsOf(sh.Kernel, programs...) // with none, the wait goes on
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
		err := sh.Jobs.Await(ctx, j)
		cancel()
		if err == nil {
			return nil
		}
	}
}
