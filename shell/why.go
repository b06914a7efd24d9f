package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var anyThreadFlag = flag{name: "-a", long: "--all-tasks", help: "take the longest wait of all its program's threads"}

func whyCommand() *command {
	return &command{
		name: "sched why", args: "<pid> [ms]", min: 1, max: 2, timed: true,
		flags:   []flag{anyThreadFlag, jsonFlag},
		summary: "explain a task's longest recent wait",
		detail: `Explain a task's longest recent wait for a CPU: what woke it, what ran instead,
why, and the setting that would help. It reads the trace, if one is recording or
frozen. Otherwise it records a window of its own, 1000 ms by default.`,
		choices: jobChoices,
		run:     why,
	}
}

// A verdict is what sched why found. Without a wait, its Explanation is nil.
type verdict struct {
	*trace.Explanation
	timeline *trace.Timeline
	id       abi.TaskID
	waits    int
	source   string // the time that was looked at
	which    string // of the waits this is
	advice   advice
}

func why(c *call) error {
	timeline, ids, frozen, err := recentTimeline(c)
	if err != nil {
		return err
	}
	waits := timeline.WaitsOf(ids...)
	v := verdict{timeline: timeline, id: ids[0], waits: len(waits), source: "the last " + trace.Brief(timeline.Whole.Len())}
	if frozen {
		v.source = "the frozen trace's " + trace.Brief(timeline.Whole.Len())
	}
	if len(waits) > 0 {
		// The task that froze a trace may have waited longer while it was starting.
		m := timeline.Mark
		marked := slices.DeleteFunc(slices.Clone(waits), func(w trace.Wait) bool {
			return w.ID != m.Task || w.Within(trace.Span{From: m.From, To: m.To}).Len() == 0
		})
		if v.which = fmt.Sprintf("the longest of %s in %s", plural(len(waits), "wait"), v.source); len(marked) > 0 {
			waits, v.which = marked, "and froze the trace"
		}
		v.Explanation = timeline.Explain(trace.Longest(waits))
		if v.advice, err = advise(c.kernel, v.Explanation); err != nil {
			return err
		}
		v.id = v.ID
	}
	if c.has(jsonFlag) {
		return printVerdictJSON(c, v)
	}
	return printVerdict(c, v)
}

// recentTimeline returns the trace that there is, or one made for the purpose,
// and the tasks that the call asks about.
func recentTimeline(c *call) (t *trace.Timeline, ids []abi.TaskID, frozen bool, err error) {
	var status abi.Trace
	if err := c.kernel.Trace(&status); err != nil {
		return nil, nil, false, err
	}
	if status.State == abi.NoTrace {
		defer func() { err = cmp.Or(err, clearTrace(c)) }()
		err = recordWindow(c)
	} else if len(c.args) > 1 {
		err = usagef("there is a trace to read, so it takes no window; trace clear discards that")
	}
	if err != nil {
		return nil, nil, false, err
	}
	// They are looked at while the trace records, so that it shows what became of them.
	live, unknown := c.findThreads(c.args[0])
	if unknown != nil {
		live = nil
	}
	recorded, err := readTrace(c.kernel)
	if err != nil {
		return nil, nil, false, err
	}
	t, frozen = trace.NewTimeline(recorded), status.State == abi.TraceFrozen
	for _, task := range live {
		if ids = append(ids, task.ID); task.State == abi.Runnable && !frozen {
			t.AddStarved(&task)
		}
	}
	if ids = append(ids, tracedThreads(c, recorded, live)...); ids == nil {
		return nil, nil, false, unknown
	}
	return t, ids, frozen, nil
}

func recordWindow(c *call) error {
	window := time.Second
	_, err := c.findTask(c.args[0])
	if err == nil && len(c.args) > 1 {
		window, err = windowRange.parse(c.args[1])
	}
	if err == nil {
		err = startTrace(c)
	}
	if err == nil {
		err = pause(c.ctx, window)
	}
	return err
}

// tracedThreads is findThreads for a trace, which has tasks that have ended too.
func tracedThreads(c *call, t *trace.Trace, live []abi.Task) (ids []abi.TaskID) {
	id, _ := parseInt("pid", c.args[0], 1, abi.MaxTaskID) // 0, which no task has, if it is no number
	if len(live) > 0 {
		id = live[0].ID
	}
	named, found := t.Tasks[id]
	if !found {
		return nil
	}
	for _, task := range t.Tasks {
		if c.has(anyThreadFlag) && task.Program != 0 && task.Program == named.Program {
			ids = append(ids, task.ID)
		}
	}
	return append([]abi.TaskID{id}, ids...)
}

// shownShares is the most causes of a wait that the text lists. It also leaves
// out any that is tiny beside the first.
const shownShares = 6

func printVerdict(c *call, v verdict) error {
	t := v.timeline
	if v.Explanation == nil {
		c.paragraph(fmt.Sprintf("In %s, %s never waited for a CPU: it slept, or had one to itself.", v.source, t.Label(v.id)))
		return nil
	}
	c.paragraph(fmt.Sprintf("%s, %s. %s\n%s\n", t.HowLong(v.Explanation), v.which, t.HowBegun(v.Explanation), t.Why(v.Explanation)))
	shown := slices.DeleteFunc(slices.Clone(v.Shares[:min(len(v.Shares), shownShares)]), func(s trace.Share) bool { return s.Time < v.Shares[0].Time/20 })
	err := newTable(c, []table.Column[trace.Share]{
		{Heading: "FOR", Cell: func(s trace.Share) table.Cell { return table.Micros(s.Time) }},
		{Heading: "CPU", Cell: func(s trace.Share) table.Cell { return table.Int(s.CPU) }},
		{Heading: "RAN INSTEAD", Left: true, Cell: func(s trace.Share) table.Cell {
			if s.Instead.ID == 0 {
				return table.String("nothing")
			}
			return table.String(t.Label(s.Instead.ID) + ", " + s.Instead.Class())
		}},
		{Heading: "REASON", Left: true, Cell: func(s trace.Share) table.Cell { return table.String(s.Reason.String()) }},
	}).Print(shown...)
	if more := len(v.Shares) - len(shown); more > 0 {
		c.note(fmt.Sprintf("and %d shorter, which -json lists", more))
	}
	c.paragraph("\n" + v.advice.says)
	if v.advice.command != "" {
		c.note("  " + v.advice.command)
	}
	return err
}

func printVerdictJSON(c *call, v verdict) error {
	t, x := v.timeline, v.Explanation
	members := []table.Member{
		{Key: "id", Cell: table.Int(v.id)},
		{Key: "name", Cell: table.String(t.Name(v.id))},
		{Key: "window_ms", Cell: table.Millis(t.Whole.Len())},
		{Key: "waits", Cell: table.Int(v.waits)},
	}
	if x != nil {
		var instead []table.Cell
		for _, s := range x.Shares {
			name := ""
			if s.Instead.ID != 0 {
				name = t.Name(s.Instead.ID)
			}
			instead = append(instead, table.Object([]table.Member{
				{Key: "id", Cell: table.Int(s.Instead.ID)},
				{Key: "name", Cell: table.String(name)},
				{Key: "cpu", Cell: table.Int(s.CPU)},
				{Key: "time_us", Cell: table.Micros(s.Time)},
				{Key: "reason", Cell: table.String(s.Reason.String())},
			}))
		}
		members = append(members, []table.Member{
			{Key: "wait_us", Cell: table.Micros(x.Len())},
			{Key: "whole", Cell: table.Bool(x.Whole())},
			{Key: "at_us", Cell: table.Micros(x.From.Since(0))},
			{Key: "cpu", Cell: table.Int(x.CPU())},
			{Key: "origin", Cell: table.String(x.Origin.String())},
			{Key: "waker", Cell: table.Int(x.Waker)},
			{Key: "reason", Cell: table.String(x.Main.Reason.String())},
			{Key: "instead", Cell: table.List(instead)},
			{Key: "advice", Cell: table.String(v.advice.command)},
		}...)
	}
	_, err := fmt.Fprintln(c.stdout, table.Object(members))
	return err
}
