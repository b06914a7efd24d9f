package jobctl

import (
	"fmt"
	"math"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

var (
	signalFlag      = interp.Flag{Name: "-s", Long: "--signal", Value: "SIGNAL", Help: "a name or a number, such as KILL or 9 (default TERM)"}
	shortSignalFlag = interp.Flag{Name: "-SIGNAL", Wildcard: true, Help: "the same, as in -KILL or -9"}
)

// Kill returns the command kill.
func Kill() *interp.Command {
	return &interp.Command{
		Name: "kill", Args: "<pid>...", Min: 1, Max: math.MaxInt,
		Flags:   []interp.Flag{signalFlag, shortSignalFlag},
		Summary: "end tasks, or send them a signal",
		Detail: `Send a signal to tasks or jobs, and wait up to a second for those that it
should end or stop. A thread stands for its program, and %N for all of a job's.
-STOP stops a program and -CONT continues it. If one id is bad, nothing is sent.`,
		Choices: func(sh *interp.Shell, _ []string) []string {
			return append(sh.Jobs.Names(), "-CONT", "-HUP", "-INT", "-KILL", "-QUIT", "-STOP", "-TERM")
		},
		Run: kill,
	}
}

func kill(c *interp.Call) error {
	if c.Has(signalFlag) && c.Has(shortSignalFlag) {
		return c.Misused("the signal is given twice")
	}
	sig, err := sys.ParseSignal(c.Value(signalFlag, c.Value(shortSignalFlag, "TERM")))
	if err != nil {
		return err
	}
	var ids, leaders []abi.TaskID
	for _, word := range c.Args {
		task, err := c.FindTask(word)
		if err != nil {
			return err
		}
		if task.Program == c.PID {
			return fmt.Errorf("task %d is the shell itself; poweroff stops the machine", task.ID)
		}
		if err := c.Kernel.Kill(task.ID, sys.SigCheck); err == syscall.EPERM {
			return fmt.Errorf("%s belongs to the kernel, and takes no signals", format.Task(task))
		}
		if task.Program == 0 && sig.Stops() {
			return fmt.Errorf("%s is no program, and cannot be stopped", format.Task(task))
		}
		named := []abi.TaskID{sys.Owner(task)}
		if j, err := c.Jobs.Find(word); err == nil && word[0] == '%' {
			named = c.Jobs.Processes(j)
			leaders = append(leaders, named...)
		}
		for _, id := range named {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return c.Send(sig, ids, leaders...)
}
