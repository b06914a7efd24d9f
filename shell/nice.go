package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	adjustmentFlag = flag{name: "-n", long: "--adjustment", value: "N", help: "what to add (default 10); -5 is short for -n 5"}
	newNiceFlag    = flag{name: "-n", long: "--priority", value: "N", help: "the nice value, if it is not the first argument"}
	pidsFlag       = flag{name: "-p", long: "--pid", help: "the arguments are pids, as they are anyway"}
)

func niceCommand() *command {
	return &command{
		name: "nice", args: "PROGRAM...", max: 1,
		flags:   []flag{adjustmentFlag},
		summary: "start a program with a smaller or larger share",
		detail: fmt.Sprintf(`Start a program, or spin, with N added to its nice value, which is from %d to
%d. Each step up costs it about a fifth of its weight.`, abi.MinNice, abi.MaxNice),
		wraps: func(*call) bool { return true },
		run:   nice,
	}
}

func nice(c *call) error {
	word, isShort := strings.CutPrefix(c.arg("-10"), "-")
	if !isShort && word[0] != '+' || len(c.args) > 0 && c.has(adjustmentFlag) {
		return c.misused("the value goes after -n")
	}
	own := abi.Task{ID: c.kernel.PID()}
	if err := c.kernel.Task(&own); err != nil {
		return err
	}
	base := c.launch.setting.on(own).Nice
	adjustment, err := parseInt("nice", c.value(adjustmentFlag, word), abi.MinNice-base, abi.MaxNice-base)
	if err != nil {
		return err
	}
	return c.startWith(niceSetting(base + adjustment))
}

func reniceCommand() *command {
	return &command{
		name: "renice", args: "<n> <pid>...", min: 1, max: math.MaxInt,
		flags:   []flag{newNiceFlag, pidsFlag, allThreadsFlag, jsonFlag},
		summary: "set the nice value of running tasks",
		detail:  fmt.Sprintf("Set tasks' nice value to n, from %d to %d. All of them change, or none does.", abi.MinNice, abi.MaxNice),
		choices: jobChoices,
		run: func(c *call) error {
			if c.has(newNiceFlag) {
				return renice(c, c.value(newNiceFlag, ""), c.args)
			}
			if len(c.args) == 1 {
				return c.misused("too few arguments")
			}
			return renice(c, c.args[0], c.args[1:])
		},
	}
}

func schedNiceCommand() *command {
	return &command{
		name: "sched nice", args: "<pid> <n>", min: 2, max: 2,
		flags:   []flag{allThreadsFlag, jsonFlag},
		summary: "set a task's nice value, and so its share",
		detail: fmt.Sprintf(`Set a task's nice value, from %d to %d. Each step up costs it about a fifth
of its weight.`, abi.MinNice, abi.MaxNice),
		run: func(c *call) error { return renice(c, c.args[1], c.args[:1]) },
	}
}

func renice(c *call, word string, pids []string) error {
	nice, err := parseNice(word)
	if err != nil {
		return err
	}
	return changeTasks(c, niceSetting(nice), pids, oldAndNew("nice", "NICE", func(t abi.Task) table.Cell { return table.Int(t.Nice) })...)
}

var sliceRange = timeRange{"slice", "us", abi.MinSlice, abi.MaxSlice}

func sliceCommand() *command {
	return &command{
		name: "sched slice", args: "<pid> <us>", min: 2, max: 2, timed: true,
		flags:   []flag{allThreadsFlag, jsonFlag},
		summary: "set how long a task runs at a stretch",
		detail: `Set how long an OTHER or BATCH task runs at a stretch. A short slice buys
promptness, never a larger share.`,
		run: func(c *call) error {
			slice, err := sliceRange.parse(c.args[1])
			if err != nil {
				return err
			}
			return changeTasks(c, sliceSetting(slice), c.args[:1], oldAndNew("slice_us", "SLICE", func(t abi.Task) table.Cell { return table.Micros(t.Slice) })...)
		},
	}
}
