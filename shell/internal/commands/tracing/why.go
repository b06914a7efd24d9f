package tracing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var anyThreadFlag = interp.Flag{Name: "-a", Long: "--all-tasks", Help: "take the longest wait of all its program's threads"}

// Why returns the command sched why.
func Why() *interp.Command {
	return &interp.Command{
		Name: "sched why", Args: "<pid> [ms]", Min: 1, Max: 2, Timed: true,
		Flags:   []interp.Flag{anyThreadFlag, interp.JSONFlag},
		Summary: "explain a task's longest recent wait",
		Detail: `Explain a task's longest recent wait for a CPU: what woke it, what ran instead,
why, and the setting that would help. It reads the trace, if one is recording or
frozen. Otherwise it records a window of its own, 1000 ms by default.`,
		Choices: interp.JobChoices,
		Run:     why,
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

func why(c *interp.Call) error {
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
		v.which = fmt.Sprintf("the longest of %s in %s", format.Plural(len(waits), "wait"), v.source)
		if len(marked) > 0 {
			waits, v.which = marked, "and froze the trace"
		}
		v.Explanation = timeline.Explain(trace.Longest(waits))
		if v.advice, err = advise(c.Kernel, v.Explanation); err != nil {
			return err
		}
		v.id = v.ID
	}
	if c.Has(interp.JSONFlag) {
		return printVerdictJSON(c, v)
	}
	return printVerdict(c, v)
}

// recentTimeline returns the trace that there is, or one made for the purpose,
// and the tasks that the call asks about.
func recentTimeline(c *interp.Call) (t *trace.Timeline, ids []abi.TaskID, frozen bool, err error) {
	var status abi.Trace
	if err := c.Kernel.Trace(&status); err != nil {
		return nil, nil, false, err
	}
	if status.State == abi.NoTrace {
		defer func() { err = cmp.Or(err, Clear(c)) }()
		err = recordWindow(c)
	} else if len(c.Args) > 1 {
		err = exit.Usagef("there is a trace to read, so it takes no window; trace clear discards that")
	}
	if err != nil {
		return nil, nil, false, err
	}
	// They are looked at while the trace records, so that it shows what became of them.
	live, unknown := c.FindThreads(c.Args[0])
	if unknown != nil {
		live = nil
	}
	recorded, err := readTrace(c.Kernel)
	if err != nil {
		return nil, nil, false, err
	}
	t, frozen = trace.NewTimeline(recorded), status.State == abi.TraceFrozen
	for _, task := range live {
		ids = append(ids, task.ID)
		if task.State == abi.Runnable && !frozen {
			t.AddStarved(&task)
		}
	}
	ids = append(ids, tracedThreads(c, recorded, live)...)
	if ids == nil {
		return nil, nil, false, unknown
	}
	return t, ids, frozen, nil
}

func recordWindow(c *interp.Call) error {
	window := time.Second
	_, err := c.FindTask(c.Args[0])
	if err == nil && len(c.Args) > 1 {
		window, err = parse.Window.Parse(c.Args[1])
	}
	if err == nil {
		err = startTrace(c)
	}
	if err == nil {
		err = interp.Pause(c.Context, window)
	}
	return err
}

// tracedThreads is FindThreads for a trace, which has tasks that have ended too.
func tracedThreads(c *interp.Call, t *trace.Trace, live []abi.Task) (ids []abi.TaskID) {
	id, _ := parse.Int("pid", c.Args[0], 1, abi.MaxTaskID) // 0, which no task has, if it is no number
	if len(live) > 0 {
		id = live[0].ID
	}
	named, found := t.Tasks[id]
	if !found {
		return nil
	}
	for _, task := range t.Tasks {
		if c.Has(anyThreadFlag) && task.Program != 0 && task.Program == named.Program {
			ids = append(ids, task.ID)
		}
	}
	return append([]abi.TaskID{id}, ids...)
}

// shownShares is the most causes of a wait that the text lists. It also leaves
// out any that is tiny beside the first.
const shownShares = 6

func printVerdict(c *interp.Call, v verdict) error {
	t := v.timeline
	if v.Explanation == nil {
		c.Paragraph(fmt.Sprintf("In %s, %s never waited for a CPU: it slept, or had one to itself.", v.source, t.Label(v.id)))
		return nil
	}
	c.Paragraph(fmt.Sprintf("%s, %s. %s\n%s\n", t.HowLong(v.Explanation), v.which, t.HowBegun(v.Explanation), t.Why(v.Explanation)))
	shown := slices.DeleteFunc(slices.Clone(v.Shares[:min(len(v.Shares), shownShares)]), func(s trace.Share) bool { return s.Time < v.Shares[0].Time/20 })
	err := interp.NewTable(c, []table.Column[trace.Share]{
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
		c.Note(fmt.Sprintf("and %d shorter, which -json lists", more))
	}
	c.Paragraph("\n" + v.advice.says)
	if v.advice.command != "" {
		c.Note("  " + v.advice.command)
	}
	return err
}

func printVerdictJSON(c *interp.Call, v verdict) error {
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
	_, err := fmt.Fprintln(c.Stdout, table.Object(members))
	return err
}
