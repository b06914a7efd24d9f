package main

import (
	"context"
	"errors"
	"io"
	"math"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	longFlag   = flag{name: "-long", help: "keep 65535 events for each CPU, not 8191"}
	newestFlag = flag{name: "-n", value: "EVENTS", help: "print only the newest"}

	errNoTrace = errors.New("there is no trace; trace start or latency -b begins one")
)

func traceCommand() *command {
	return &command{
		name: "trace", flags: []flag{jsonFlag},
		summary: "show the state of the scheduler's trace",
		detail: `Show the state of the trace: each CPU's newest wake-ups, switches, migrations,
IPIs, timers and throttling. sched why reads it. On the host, lagom trace turns
a log with its dump into a picture and a file for Perfetto.`,
		subs: []*command{
			{name: "trace start", flags: []flag{longFlag}, summary: "start recording, in place of a frozen trace", run: startTrace},
			{name: "trace stop", summary: "freeze the trace", run: stopTrace},
			{name: "trace dump", flags: []flag{newestFlag}, summary: "freeze the trace, and print it for lagom trace", run: dumpTrace},
			{name: "trace clear", summary: "discard the trace, and free its memory", run: clearTrace},
		},
		run: showTrace,
	}
}

func showTrace(c *call) error {
	var status abi.Trace
	if err := c.kernel.Trace(&status); err != nil {
		return err
	}
	states := []string{abi.NoTrace: "off", abi.TraceRecording: "recording", abi.TraceFrozen: "frozen"}
	return newTable(c, []table.Column[abi.Trace]{
		{Key: "state", Heading: "TRACE", Left: true, Cell: func(t abi.Trace) table.Cell { return table.String(states[t.State]) }},
		{Key: "time_ms", Heading: "TIME", Cell: func(t abi.Trace) table.Cell { return table.Millis(t.End.Since(t.Start)).OrDash() }},
		{Key: "events", Heading: "EVENTS", Cell: func(t abi.Trace) table.Cell { return table.Int(t.Kept) }},
		{Key: "lost", Heading: "LOST", Cell: func(t abi.Trace) table.Cell { return table.Int(t.Lost) }},
	}).Print(status)
}

func startTrace(c *call) error {
	return explainTrace(c.kernel.Trace(&abi.Trace{Action: abi.StartTrace, Long: c.has(longFlag)}))
}

func stopTrace(c *call) error {
	var status abi.Trace
	if err := c.kernel.Trace(&status); err != nil || status.State == abi.TraceFrozen {
		return err
	}
	return explainTrace(c.kernel.Trace(&abi.Trace{Action: abi.FreezeTrace}))
}

func clearTrace(c *call) error { return c.kernel.Trace(&abi.Trace{Action: abi.ClearTrace}) }

func explainTrace(err error) error {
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

func dumpTrace(c *call) error {
	newest, err := parseInt("events", c.value(newestFlag, "2147483647"), 1, math.MaxInt32)
	if err == nil {
		err = stopTrace(c)
	}
	if err != nil {
		return err
	}
	t, err := readTrace(c.kernel)
	if err != nil {
		return err
	}
	t.KeepNewest(newest)
	return t.WriteDump(cancellable{c.ctx, c.stdout})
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
func readTrace(k kernel) (*trace.Trace, error) {
	var status abi.Trace
	if err := k.Trace(&status); err != nil {
		return nil, err
	}
	t := &trace.Trace{TraceSpan: status.TraceSpan, Tasks: map[abi.TaskID]abi.TraceTask{}, Events: make([]trace.Event, 0, status.Kept)}
	for cpu := range abi.CPU(t.CPUs) {
		if err := readEvents(k, t, cpu); err != nil {
			return nil, explainTrace(err)
		}
	}
	for list := new(abi.TraceTasks); !list.Done; {
		if err := k.TraceTasks(list); err != nil {
			return nil, explainTrace(err)
		}
		for _, task := range list.Batch[:list.Count] {
			t.Tasks[task.ID] = task
		}
	}
	t.Sort()
	return t, nil
}

// readEvents adds a CPU's events to t. If its ring overtakes the reading, only
// those after the gap are kept.
func readEvents(k kernel, t *trace.Trace, cpu abi.CPU) error {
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
