package tune

import (
	"fmt"
	"math"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	adjustmentFlag = interp.Flag{Name: "-n", Long: "--adjustment", Value: "N", Help: "what to add (default 10); -5 is short for -n 5"}
	newNiceFlag    = interp.Flag{Name: "-n", Long: "--priority", Value: "N", Help: "the nice value, if it is not the first argument"}
	pidsFlag       = interp.Flag{Name: "-p", Long: "--pid", Help: "the arguments are pids, as they are anyway"}
)

// Nice returns the command nice.
func Nice() *interp.Command {
	return &interp.Command{
		Name: "nice", Args: "PROGRAM...", Max: 1,
		Flags:   []interp.Flag{adjustmentFlag},
		Summary: "start a program with a smaller or larger share",
		Detail: fmt.Sprintf(`Start a program, or spin, with N added to its nice value, which is from %d to
%d. Each step up costs it about a fifth of its weight.`, abi.MinNice, abi.MaxNice),
		Wraps: func(*interp.Call) bool { return true },
		Run:   nice,
	}
}

func nice(c *interp.Call) error {
	word, isShort := strings.CutPrefix(c.Arg("-10"), "-")
	if !isShort && word[0] != '+' || len(c.Args) > 0 && c.Has(adjustmentFlag) {
		return c.Misused("the value goes after -n")
	}
	own := abi.Task{ID: c.Kernel.PID()}
	if err := c.Kernel.Task(&own); err != nil {
		return err
	}
	base := c.Launch.Setting.On(own).Nice
	adjustment, err := parse.Int("nice", c.Value(adjustmentFlag, word), abi.MinNice-base, abi.MaxNice-base)
	if err != nil {
		return err
	}
	return c.StartWith(setting.Nice(base + adjustment))
}

// Renice returns the command renice.
func Renice() *interp.Command {
	return &interp.Command{
		Name: "renice", Args: "<n> <pid>...", Min: 1, Max: math.MaxInt,
		Flags:   []interp.Flag{newNiceFlag, pidsFlag, interp.AllThreadsFlag, interp.JSONFlag},
		Summary: "set the nice value of running tasks",
		Detail:  fmt.Sprintf("Set tasks' nice value to n, from %d to %d. All of them change, or none does.", abi.MinNice, abi.MaxNice),
		Choices: interp.JobChoices,
		Run: func(c *interp.Call) error {
			if c.Has(newNiceFlag) {
				return renice(c, c.Value(newNiceFlag, ""), c.Args)
			}
			if len(c.Args) == 1 {
				return c.Misused("too few arguments")
			}
			return renice(c, c.Args[0], c.Args[1:])
		},
	}
}

// SchedNice returns the command sched nice.
func SchedNice() *interp.Command {
	return &interp.Command{
		Name: "sched nice", Args: "<pid> <n>", Min: 2, Max: 2,
		Flags:   []interp.Flag{interp.AllThreadsFlag, interp.JSONFlag},
		Summary: "set a task's nice value, and so its share",
		Detail: fmt.Sprintf(`Set a task's nice value, from %d to %d. Each step up costs it about a fifth
of its weight.`, abi.MinNice, abi.MaxNice),
		Run: func(c *interp.Call) error { return renice(c, c.Args[1], c.Args[:1]) },
	}
}

func renice(c *interp.Call, word string, pids []string) error {
	nice, err := parse.Nice(word)
	if err != nil {
		return err
	}
	return changeTasks(c, setting.Nice(nice), pids, oldAndNew("nice", "NICE", func(t abi.Task) table.Cell { return table.Int(t.Nice) })...)
}

var sliceRange = parse.Time("slice", "us", abi.MinSlice, abi.MaxSlice)

// Slice returns the command sched slice.
func Slice() *interp.Command {
	return &interp.Command{
		Name: "sched slice", Args: "<pid> <us>", Min: 2, Max: 2, Timed: true,
		Flags:   []interp.Flag{interp.AllThreadsFlag, interp.JSONFlag},
		Summary: "set how long a task runs at a stretch",
		Detail: `Set how long an OTHER or BATCH task runs at a stretch. A short slice buys
promptness, never a larger share.`,
		Run: func(c *interp.Call) error {
			slice, err := sliceRange.Parse(c.Args[1])
			if err != nil {
				return err
			}
			return changeTasks(c, setting.Slice(slice), c.Args[:1], oldAndNew("slice_us", "SLICE", func(t abi.Task) table.Cell { return table.Micros(t.Slice) })...)
		},
	}
}
