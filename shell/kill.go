package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A signalNumber is one of Linux's, which are not those of every host.
type signalNumber uint8

const (
	sigCheck  signalNumber = 0 // is not sent: it asks whether one could be
	sigHup    signalNumber = 1
	sigInt    signalNumber = 2
	sigQuit   signalNumber = 3
	sigKill   signalNumber = 9
	sigUsr1   signalNumber = 10
	sigUsr2   signalNumber = 12
	sigTerm   signalNumber = 15
	sigCont   signalNumber = 18
	sigStop   signalNumber = 19
	maxSignal signalNumber = 64
)

// signalNames holds the signals that have names, by number.
var signalNames = []string{
	"0", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1",
	"SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP",
	"TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

func parseSignal(word string) (signalNumber, error) {
	if strings.Trim(word, "0123456789") == "" {
		return parseInt("signal", word, sigCheck, maxSignal)
	}
	name := strings.TrimPrefix(strings.ToUpper(word), "SIG")
	if i := slices.Index(signalNames, name); i >= 0 {
		return signalNumber(i), nil
	}
	return 0, unknown("signal", word, nearest(name, signalNames[1:]))
}

func (sig signalNumber) String() string {
	if int(sig) >= len(signalNames) {
		return fmt.Sprintf("signal %d", uint8(sig))
	}
	return "SIG" + signalNames[sig]
}

func (sig signalNumber) among(names ...string) bool {
	return int(sig) < len(signalNames) && slices.Contains(names, signalNames[sig])
}

// stops and fatal report what the signal does to a program that does not handle it.
func (sig signalNumber) stops() bool { return sig.among("STOP", "TSTP", "TTIN", "TTOU") }
func (sig signalNumber) fatal() bool {
	return !sig.stops() && !sig.among("0", "CHLD", "CONT", "URG", "WINCH")
}

var (
	signalFlag      = flag{name: "-s", long: "--signal", value: "SIGNAL", help: "a name or a number, such as KILL or 9 (default TERM)"}
	shortSignalFlag = flag{name: "-SIGNAL", wildcard: true, help: "the same, as in -KILL or -9"}
)

func killCommand() *command {
	return &command{
		name: "kill", args: "<pid>...", min: 1, max: math.MaxInt,
		flags:   []flag{signalFlag, shortSignalFlag},
		summary: "end tasks, or send them a signal",
		detail: `Send a signal to tasks or jobs, and wait up to a second for those that it
should end or stop. A thread stands for its program. -STOP stops a program and
-CONT continues it. If one id is bad, nothing is sent.`,
		choices: func(sh *shell, _ []string) []string {
			return append(sh.jobs.names(), "-CONT", "-HUP", "-INT", "-KILL", "-QUIT", "-STOP", "-TERM")
		},
		run: kill,
	}
}

func kill(c *call) error {
	if c.has(signalFlag) && c.has(shortSignalFlag) {
		return c.misused("the signal is given twice")
	}
	sig, err := parseSignal(c.value(signalFlag, c.value(shortSignalFlag, "TERM")))
	if err != nil {
		return err
	}
	var ids []abi.TaskID
	for _, word := range c.args {
		task, err := c.findTask(word)
		if err != nil {
			return err
		}
		if task.Program == c.kernel.PID() {
			return fmt.Errorf("task %d is the shell itself; poweroff stops the machine", task.ID)
		}
		if err := c.kernel.Kill(task.ID, sigCheck); err == syscall.EPERM {
			return fmt.Errorf("%s belongs to the kernel, and takes no signals", label(task))
		}
		if task.Program == 0 && sig.stops() {
			return fmt.Errorf("%s is no program, and cannot be stopped", label(task))
		}
		if id := owner(task); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return c.send(sig, ids)
}

// send signals programs and spinners, and waits for the effect, so that the
// next command sees it. One that has already ended is no error.
func (c *call) send(sig signalNumber, ids []abi.TaskID) error {
	for _, id := range ids {
		// A stopped program acts on no signal but SIGKILL until it continues. Ask
		// first, since the signal makes a thread look ready for a moment.
		resume := (sig == sigTerm || sig == sigHup) && c.hasStopped(id)
		err := c.kernel.Kill(id, sig)
		if err == nil && resume {
			err = c.kernel.Kill(id, sigCont)
		}
		if err != nil && err != syscall.ESRCH {
			return fmt.Errorf("task %d: %w", id, err)
		}
	}
	switch {
	case sig.fatal():
		return awaitEffect(c.ctx, ids, c.hasEnded)
	case sig.stops():
		return awaitEffect(c.ctx, ids, func(id abi.TaskID) bool { return c.hasEnded(id) || c.hasStopped(id) })
	}
	return nil
}

// hasEnded reports whether a task has ended and, if it is a job's, is gone.
func (sh *shell) hasEnded(id abi.TaskID) bool {
	sh.jobs.update()
	task := abi.Task{ID: id}
	return sh.kernel.Task(&task) != nil || task.State == abi.Ended && sh.jobs.byPID(id) == nil
}

// hasStopped reports whether every thread of a program has stopped.
func (sh *shell) hasStopped(pid abi.TaskID) bool {
	first := abi.Task{ID: pid}
	if sh.kernel.Task(&first) != nil || first.State != abi.Stopped {
		return false
	}
	threads, err := sh.threads(first)
	return err == nil && !slices.ContainsFunc(threads, func(t abi.Task) bool { return t.State != abi.Stopped })
}

// A program may handle a signal and go on, so the wait for its effect is bounded.
const (
	effectTimeout = time.Second
	effectPoll    = 2 * time.Millisecond
)

func awaitEffect(ctx context.Context, ids []abi.TaskID, shows func(abi.TaskID) bool) error {
	for deadline := time.Now().Add(effectTimeout); len(ids) > 0 && time.Now().Before(deadline); {
		if shows(ids[0]) {
			ids = ids[1:]
		} else if err := pause(ctx, effectPoll); err != nil {
			return err
		}
	}
	return nil
}
