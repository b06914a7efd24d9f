package tracing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// This file shows requests: the slowest few for trace requests, and one in full for sched why.

var slowestFlag = interp.Flag{Name: "-n", Value: "COUNT", Help: "list so many, not 10"}

func listRequests(c *interp.Call) error {
	most, err := parse.Int("count", c.Value(slowestFlag, "10"), 1, math.MaxInt32)
	if err != nil {
		return err
	}
	recorded, err := traceOrWindow(c)
	if err != nil {
		return err
	}
	t := trace.NewTimeline(recorded)
	requests := t.Requests()
	slices.SortStableFunc(requests, func(a, b trace.Request) int { return cmp.Compare(b.Len(), a.Len()) })
	requests = requests[:min(len(requests), most)]
	if c.Has(interp.JSONFlag) {
		for _, r := range requests {
			if _, err := fmt.Fprintln(c.Stdout, requestJSON(t, &r)); err != nil {
				return err
			}
		}
		return nil
	}
	return interp.NewTable(c, requestColumns()).Print(requests...)
}

// traceOrWindow returns the trace that there is, or records one for the default window.
func traceOrWindow(c *interp.Call) (t *trace.Trace, err error) {
	var status abi.Trace
	err = c.Kernel.Trace(&status)
	if err == nil && status.State == abi.NoTrace {
		defer func() { err = cmp.Or(err, Clear(c)) }()
		err = recordFor(c, defaultWindow)
	}
	if err != nil {
		return nil, err
	}
	return readTrace(c.Kernel)
}

// requestColumns has one for each stage, with its time from the request's first.
func requestColumns() []table.Column[trace.Request] {
	columns := []table.Column[trace.Request]{
		{Heading: "PORT", Cell: func(r trace.Request) table.Cell { return table.Int(r.Port()) }},
		{Heading: "READER", Cell: func(r trace.Request) table.Cell { return table.Int(r.Reader()) }},
	}
	for stage := range trace.NumStages {
		columns = append(columns, table.Column[trace.Request]{Heading: strings.ToUpper(stage.String()), Cell: func(r trace.Request) table.Cell {
			i := slices.IndexFunc(r.Steps, func(s trace.Step) bool { return s.Stage == stage })
			if i < 0 {
				return table.String("-")
			}
			return table.Micros(r.Steps[i].At.Since(r.From))
		}})
	}
	return columns
}

// requestsOf returns those that a task's program read. A goroutine may run on any of its threads.
func requestsOf(t *trace.Timeline, id abi.TaskID) []trace.Request {
	program := t.Tasks[id].Program
	return slices.DeleteFunc(t.Requests(), func(r trace.Request) bool { return program == 0 || t.Tasks[r.Reader()].Program != program })
}

func printSlowestRequest(c *interp.Call, t *trace.Timeline, requests []trace.Request) error {
	if len(requests) == 0 {
		return nil
	}
	r := trace.Slowest(requests)
	c.Paragraph(fmt.Sprintf("\nThe slowest of its program's %s: %s.\n", format.Plural(len(requests), "request"), trace.HowLongRequest(r)))
	legs := t.Legs(r)
	err := interp.NewTable(c, []table.Column[trace.Leg]{
		{Heading: "AFTER", Cell: func(l trace.Leg) table.Cell { return table.Micros(l.At.Since(r.From)) }},
		{Heading: "STEP", Left: true, Cell: func(l trace.Leg) table.Cell { return table.String(l.Stage.String()) }},
		{Heading: "CPU", Cell: func(l trace.Leg) table.Cell { return table.Int(l.CPU) }},
		{Heading: "TASK", Left: true, Cell: func(l trace.Leg) table.Cell {
			if l.Task == 0 {
				return table.String("-")
			}
			return table.String(t.Label(l.Task))
		}},
		{Heading: "IT WAITED", Cell: func(l trace.Leg) table.Cell { return table.Micros(l.Waited).OrDash() }},
		{Heading: "REASON", Left: true, Cell: func(l trace.Leg) table.Cell { return table.String(reasonOf(l)).OrDash() }},
	}).Print(legs...)
	longest := slices.MaxFunc(legs, func(a, b trace.Leg) int { return cmp.Compare(a.Waited, b.Waited) })
	if longest.Waited > r.Len()/2 {
		c.Paragraph(fmt.Sprintf("\nMost of that was a wait of %s: %s.", t.Label(longest.Task), t.HowHeld(longest)))
	}
	return err
}

func reasonOf(l trace.Leg) string {
	if l.Waited == 0 {
		return ""
	}
	return l.Main.Reason.String()
}

func requestJSON(t *trace.Timeline, r *trace.Request) table.Cell {
	var steps []table.Cell
	for _, l := range t.Legs(r) {
		steps = append(steps, table.Object(slices.Concat([]table.Member{
			{Key: "step", Cell: table.String(l.Stage.String())},
			{Key: "after_us", Cell: table.Micros(l.At.Since(r.From))},
			{Key: "cpu", Cell: table.Int(l.CPU)},
		}, identity(t, l.Task), []table.Member{
			{Key: "waited_us", Cell: table.Micros(l.Waited)},
			{Key: "reason", Cell: table.String(reasonOf(l))},
			{Key: "instead", Cell: table.Int(l.Main.Instead.ID)},
		})))
	}
	return table.Object([]table.Member{
		{Key: "kind", Cell: table.String(r.Kind())},
		{Key: "port", Cell: table.Int(r.Port())},
		{Key: "at_us", Cell: table.Micros(r.From.Since(0))},
		{Key: "time_us", Cell: table.Micros(r.Len())},
		{Key: "steps", Cell: table.List(steps)},
	})
}
