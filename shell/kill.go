package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/kernel/abi"
)

// A signalNumber is one of Linux's, which are not those of every host.
type signalNumber uint8

const (
	sigCheck  signalNumber = 0 // is not sent: it asks whether one could be
	sigKill   signalNumber = 9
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

// fatal reports whether the signal ends a program that does not handle it.
func (sig signalNumber) fatal() bool {
	harmless := []string{"0", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH"}
	return int(sig) >= len(signalNames) || !slices.Contains(harmless, signalNames[sig])
}

var signalFlag = flag{name: "-SIGNAL", wildcard: true, help: "a name or a number, such as -KILL or -9 (default -TERM)"}

func killCommand() *command {
	return &command{
		name: "kill", args: "<pid>...", min: 1, max: math.MaxInt,
		flags:   []flag{signalFlag},
		summary: "end tasks, or send them a signal",
		detail: `Send a signal to tasks, and wait up to a second for those that it should end.
A thread stands for its program. If one id is bad, nothing is sent.`,
		choices: func(*shell, []string) []string { return []string{"-HUP", "-INT", "-KILL", "-QUIT", "-TERM"} },
		run:     kill,
	}
}

func kill(c *call) error {
	sig, err := parseSignal(c.value(signalFlag, "TERM"))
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
		if !slices.Contains(ids, task.ID) {
			ids = append(ids, task.ID)
		}
	}
	return c.send(sig, ids)
}

// A program may handle a fatal signal and live, so the wait for its end is bounded.
const (
	endTimeout = time.Second
	endPoll    = 2 * time.Millisecond
)

// send signals tasks, and waits for those that should end, so that the next
// command does not see them. A task that has already ended is no error.
func (c *call) send(sig signalNumber, ids []abi.TaskID) error {
	for _, id := range ids {
		if err := c.kernel.Kill(id, sig); err != nil && err != syscall.ESRCH {
			return fmt.Errorf("task %d: %w", id, err)
		}
	}
	if !sig.fatal() {
		return nil
	}
	for deadline := time.Now().Add(endTimeout); len(ids) > 0 && time.Now().Before(deadline); {
		task := abi.Task{ID: ids[0]}
		if c.kernel.Task(&task) != nil || task.State == abi.Ended {
			ids = ids[1:]
		} else if err := c.pause(endPoll); err != nil {
			return err
		}
	}
	return nil
}
