package main

import (
	"fmt"
	"math"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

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
