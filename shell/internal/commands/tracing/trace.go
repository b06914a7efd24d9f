// Package tracing has the commands that record and explain the scheduler's trace:
// trace and sched why.
package tracing

import (
	"context"
	"errors"
	"io"
	"math"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	longFlag   = interp.Flag{Name: "-long", Help: "keep 65535 events for each CPU, not 8191"}
	newestFlag = interp.Flag{Name: "-n", Value: "EVENTS", Help: "print only the newest"}

	errNoTrace = errors.New("there is no trace; trace start or latency -b begins one")
)

// Trace returns the command trace.
func Trace() *interp.Command {
	return &interp.Command{
		Name: "trace", Flags: []interp.Flag{interp.JSONFlag},
		Summary: "show the state of the scheduler's trace",
		Detail: `Show the state of the trace: each CPU's newest wake-ups, switches, migrations,
IPIs, timers, throttling and waits in Go's runtime. sched why reads it. On the
host, lagom trace turns a log with its dump into a picture and a file for
Perfetto.`,
		Subs: []*interp.Command{
			{Name: "trace start", Flags: []interp.Flag{longFlag}, Summary: "start recording, in place of a frozen trace", Run: startTrace},
			{Name: "trace stop", Summary: "freeze the trace", Run: stopTrace},
			{
				Name: "trace requests", Flags: []interp.Flag{slowestFlag, interp.JSONFlag}, Timed: true,
				Summary: "time the steps of the slowest requests to sockets",
				Detail:  "Time the steps of the slowest requests in the trace, or else in the next second.",
				Run:     listRequests,
			},
			{Name: "trace dump", Flags: []interp.Flag{newestFlag}, Summary: "freeze the trace, and print it for lagom trace", Run: dumpTrace},
			{Name: "trace clear", Summary: "discard the trace, and free its memory", Run: Clear},
		},
		Run: showTrace,
	}
}

func showTrace(c *interp.Call) error {
	var status abi.Trace
	if err := c.Kernel.Trace(&status); err != nil {
		return err
	}
	states := []string{abi.NoTrace: "off", abi.TraceRecording: "recording", abi.TraceFrozen: "frozen"}
	return interp.NewTable(c, []table.Column[abi.Trace]{
		{Key: "state", Heading: "TRACE", Left: true, Cell: func(t abi.Trace) table.Cell { return table.String(states[t.State]) }},
		{Key: "time_ms", Heading: "TIME", Cell: func(t abi.Trace) table.Cell { return table.Millis(t.End.Since(t.Start)).OrDash() }},
		{Key: "events", Heading: "EVENTS", Cell: func(t abi.Trace) table.Cell { return table.Int(t.Kept) }},
		{Key: "lost", Heading: "LOST", Cell: func(t abi.Trace) table.Cell { return table.Int(t.Lost) }},
	}).Print(status)
}

func startTrace(c *interp.Call) error {
	return Explain(c.Kernel.Trace(&abi.Trace{Action: abi.StartTrace, Long: c.Has(longFlag)}))
}

func stopTrace(c *interp.Call) error {
	var status abi.Trace
	if err := c.Kernel.Trace(&status); err != nil || status.State == abi.TraceFrozen {
		return err
	}
	return Explain(c.Kernel.Trace(&abi.Trace{Action: abi.FreezeTrace}))
}

// Clear discards the trace.
func Clear(c *interp.Call) error { return c.Kernel.Trace(&abi.Trace{Action: abi.ClearTrace}) }

// Explain puts an error of abi.Trace into words.
func Explain(err error) error {
	switch err {
	case syscall.EBUSY:
		return errors.New("a trace is recording already; trace stop freezes it, and trace clear discards it")
	case syscall.ENOENT:
		return errNoTrace
	case syscall.ENOMEM:
		return errors.New("the kernel has too little memory for a trace")
	}
	return err
}

func dumpTrace(c *interp.Call) error {
	newest, err := parse.Int("events", c.Value(newestFlag, "2147483647"), 1, math.MaxInt32)
	if err == nil {
		err = stopTrace(c)
	}
	if err != nil {
		return err
	}
	t, err := readTrace(c.Kernel)
	if err != nil {
		return err
	}
	t.KeepNewest(newest)
	return t.WriteDump(cancellable{c.Context, c.Stdout})
}

// A cancellable writer lets Ctrl-C end a report that would take minutes to send.
type cancellable struct {
	ctx context.Context
	io.Writer
}

func (w cancellable) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

// readTrace returns the trace up to this moment. It may go on recording.
func readTrace(k sys.Kernel) (*trace.Trace, error) {
	var status abi.Trace
	if err := k.Trace(&status); err != nil {
		return nil, err
	}
	t := &trace.Trace{TraceSpan: status.TraceSpan, Events: make([]trace.Event, 0, status.Kept)}
	t.Tasks, t.Threads = map[abi.TaskID]abi.TraceTask{}, map[abi.TaskID]abi.Name{}
	for cpu := range abi.CPU(t.CPUs) {
		if err := readEvents(k, t, cpu); err != nil {
			return nil, Explain(err)
		}
	}
	for list := new(abi.TraceTasks); !list.Done; {
		if err := k.TraceTasks(list); err != nil {
			return nil, Explain(err)
		}
		for i, task := range list.Batch[:list.Count] {
			t.Tasks[task.ID] = task
			if list.Threads[i] != (abi.Name{}) {
				t.Threads[task.ID] = list.Threads[i]
			}
		}
	}
	t.Sort()
	return t, nil
}

// readEvents adds a CPU's events to t. If its ring overtakes the reading, only
// those after the gap are kept.
func readEvents(k sys.Kernel, t *trace.Trace, cpu abi.CPU) error {
	others := len(t.Events)
	for list := (&abi.TraceEvents{CPU: cpu}); ; list.First += uint64(list.Count) {
		wanted := list.First
		if err := k.TraceEvents(list); err != nil || list.Count == 0 {
			return err
		}
		if list.First != wanted {
			t.Lost[cpu], t.Events = list.First, t.Events[:others]
		}
		for _, e := range list.Batch[:list.Count] {
			t.Events = append(t.Events, trace.Event{On: cpu, Event: e})
		}
		if list.Batch[list.Count-1].At > t.End {
			return nil
		}
	}
}
