package monitor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	delayFlag      = interp.Flag{Name: "-d", Long: "--delay", Value: "SECONDS", Help: "the time between frames (default 1)"}
	framesFlag     = interp.Flag{Name: "-n", Long: "--iterations", Value: "N", Help: "stop after so many frames"}
	topThreadsFlag = interp.Flag{Name: "-H", Long: "--threads-show", Help: threadsFlag.Help}
	plainFlag      = interp.Flag{Name: "-b", Long: "--batch", Help: "print one frame after another, as to a pipe"}

	delayRange = parse.Time("delay", "s", 10*time.Millisecond, time.Hour)
)

// firstLook is the most that a person waits for the first frame.
const firstLook = 250 * time.Millisecond

// ECMA-48's controls.
const (
	CursorHome  = "\x1b[H"
	eraseLine   = "\x1b[K"
	eraseBelow  = "\x1b[J"
	eraseScreen = "\x1b[2J"
)

// Top returns the command top.
func Top() *interp.Command {
	return &interp.Command{
		Name:    "top",
		Flags:   []interp.Flag{delayFlag, framesFlag, topThreadsFlag, onlyFlag, plainFlag, interp.JSONFlag},
		Summary: "watch the busiest tasks",
		Detail: `Watch the busiest tasks, with the columns of ps, until q or Ctrl-C. Away from a
terminal it prints plain frames and, without -n, stops once there is more input
or none can come.`,
		SuggestFor: []string{"htop"},
		Run:        top,
	}
}

// A snapshot is the whole machine at about one instant.
type snapshot struct {
	system abi.System
	cpus   []abi.CPUStats
	tasks  []abi.Task
}

func takeSnapshot(k sys.Kernel, list sys.TaskList) (s snapshot, err error) {
	if s.system, err = sys.ReadSystem(k); err == nil {
		s.cpus, err = sys.ReadCPUStats(k)
	}
	if err == nil {
		s.tasks, err = list()
	}
	return s, err
}

func (s snapshot) count(state abi.State) (n int) {
	for _, t := range s.tasks {
		if t.State == state {
			n++
		}
	}
	return n
}

func top(c *interp.Call) error {
	delay, err := delayRange.Parse(c.Value(delayFlag, "1"))
	if err != nil {
		return err
	}
	frames, err := parse.Int("frames", c.Value(framesFlag, fmt.Sprint(math.MaxInt32)), 1, math.MaxInt32)
	if err != nil {
		return err
	}
	shown := "id,name,thr,s,class,ni,pri,cpu,cpu%,wait%,time,group,waits_in"
	if c.Has(topThreadsFlag) {
		shown = "id,pid,name,s,class,ni,pri,cpu,cpu%,wait%,time,group,waits_in"
	}
	list, err := newListing(c, shown)
	if err != nil {
		return err
	}
	watching, quit := context.WithCancel(c.Context)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer quit()
	if c.In.IsTerminal() || !c.Has(framesFlag) {
		watcher.Go(func() {
			c.In.AwaitQuit(watching)
			quit()
		})
	}
	live := c.WritesToTerminal() && !c.Has(plainFlag) && !c.Has(interp.JSONFlag)
	before, err := takeSnapshot(c.Kernel, list.tasks)
	for frame := 1; frame <= frames && err == nil; frame++ {
		ctx, wait := watching, delay
		if frame == 1 && live {
			wait = min(delay, firstLook)
		}
		if frame == 1 && !c.In.IsTerminal() {
			ctx = c.Context // a script gets one frame, whatever follows
		}
		if interp.Pause(ctx, wait) != nil {
			return c.Context.Err()
		}
		var after snapshot
		if after, err = takeSnapshot(c.Kernel, list.tasks); err == nil {
			err = showFrame(c, list, before, after, frame, live)
		}
		before = after
	}
	return err
}

func showFrame(c *interp.Call, list listing, before, after snapshot, number int, live bool) error {
	rows := usages(before.tasks, after.tasks, c.Has(topThreadsFlag))
	rows = slices.DeleteFunc(rows, func(u usage) bool { return u.State == abi.Idle && !c.Has(onlyFlag) })
	slices.SortStableFunc(rows, func(a, b usage) int { return cmp.Compare(b.ran, a.ran) })
	if c.Has(interp.JSONFlag) {
		return list.print(c.Stdout, rows, usageColumn{Key: "frame", Cell: func(usage) table.Cell { return table.Int(number) }})
	}
	var frame strings.Builder
	if number > 1 && !live {
		frame.WriteByte('\n')
	}
	summarize(&frame, before, after)
	if err := list.print(&frame, rows); err != nil {
		return err
	}
	text := frame.String()
	if live {
		text = overScreen(c.Shell, text, number == 1)
	}
	_, err := io.WriteString(c.Stdout, text)
	return err
}

func summarize(w io.Writer, before, after snapshot) {
	const mebibyte = 1 << 20
	s := after.system
	fmt.Fprintf(w, "Up %v, policy %s, %d of %d MiB used\n", s.Uptime.Round(time.Second), format.FairPolicy(s.RoundRobin), (s.TotalMemory-s.FreeMemory)/mebibyte, s.TotalMemory/mebibyte)
	fmt.Fprintf(w, "Tasks: %d ready, %d sleeping, %d stopped, %d ended\nBusy%% by CPU:",
		after.count(abi.Runnable), after.count(abi.Sleeping)+after.count(abi.Uninterruptible), after.count(abi.Stopped), after.count(abi.Ended))
	for i := range after.cpus {
		a := activity{before: before.cpus[i : i+1], after: after.cpus[i : i+1]}
		fmt.Fprintf(w, " %3d", 100*growth(a, busyTime)/max(1, growth(a, allTime)))
	}
	fmt.Fprint(w, "\n\n")
}

// overScreen returns what draws a frame over the last, cut so that nothing
// wraps or scrolls. It leaves the cursor below, where the prompt will go.
func overScreen(sh *interp.Shell, frame string, first bool) string {
	var screen strings.Builder
	if first {
		screen.WriteString(eraseScreen)
	}
	screen.WriteString(CursorHome)
	lines := format.SplitLines([]byte(frame))
	for _, line := range lines[:min(len(lines), max(1, sh.Height-1))] {
		// Erasing from a full line's last column would take its last character.
		fmt.Fprintf(&screen, "%.*s%s\n", sh.Width-1, line, eraseLine)
	}
	return screen.String() + eraseBelow
}
