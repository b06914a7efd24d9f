// Package timeline shows a trace: as a file for Perfetto, and as an SVG picture.
package timeline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// A record is an event of Chrome's Trace Event Format.
type record struct {
	Phase    string            `json:"ph"`
	Name     string            `json:"name"`
	Category string            `json:"cat,omitempty"`
	At       micros            `json:"ts"`
	Length   *micros           `json:"dur,omitempty"`
	Flow     int               `json:"id,omitempty"`
	Binds    string            `json:"bp,omitempty"`
	Scope    string            `json:"s,omitempty"`
	Colour   string            `json:"cname,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
	track
}

// The phases, and the values of Binds and Scope.
const (
	metadata   = "M"
	slice      = "X"
	instant    = "i"
	flowStart  = "s"
	flowEnd    = "f"
	asyncBegin = "b"
	asyncEnd   = "e"

	toEnclosingSlice = "e"
	ofThread         = "t"
)

// Chrome's viewer colours a slice by a hash of its name, unless it is given one of
// its own names for colours.
const (
	green  = "thread_state_running"
	blue   = "thread_state_runnable"
	orange = "thread_state_iowait"
	red    = "terrible"
	pale   = "grey"
)

func colourFor(r trace.Reason) string {
	switch {
	case r.OfRuntime():
		return orange
	case r == trace.InterruptsOff:
		return red
	case r == trace.Switching, r == trace.Running:
		return pale
	}
	return blue
}

// micros is written in microseconds, without rounding.
type micros time.Duration

func (m micros) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%03d", m/1000, m%1000), nil
}

type track struct {
	Process abi.TaskID `json:"pid"`
	Thread  abi.TaskID `json:"tid"`
}

// machine is the process whose threads stand for the CPUs. No task has so high an id.
const machine abi.TaskID = 100000

func cpuTrack(cpu abi.CPU) track { return track{machine, machine + abi.TaskID(cpu)} }

type exporter struct {
	*trace.Timeline
	span   trace.Span    // that is written
	out    *bufio.Writer // which keeps its first error for Flush
	comma  string
	tracks map[abi.TaskID]track
}

// WritePerfetto writes a span of t as JSON, with a track for each CPU and for each task,
// and an arrow from each wake-up to the turn that it led to, and the steps of each request.
func WritePerfetto(out io.Writer, t *trace.Timeline, span trace.Span) error {
	x := &exporter{Timeline: t, span: span, out: bufio.NewWriter(out), tracks: map[abi.TaskID]track{}}
	x.out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`)
	x.name("process_name", cpuTrack(0), "CPUs")
	for cpu := range abi.CPU(t.CPUs) {
		x.name("thread_name", cpuTrack(cpu), fmt.Sprint("CPU ", cpu))
		x.turns(cpu)
	}
	for _, e := range t.EventsIn(span) {
		x.event(&e)
	}
	for i, w := range t.Waits {
		if w.Within(span).Len() > 0 {
			x.wait(w, i+1)
		}
	}
	for i, r := range RequestsIn(t, span) {
		x.request(&r, i+1)
	}
	if m := t.Mark; m.Task != 0 && x.holds(m.To) {
		x.add(record{Phase: instant, Scope: ofThread, Name: "froze the trace", At: micros(m.To), track: x.taskTrack(m.Task),
			Args: map[string]string{"held up for": trace.Brief(m.To.Since(m.From))}})
	}
	x.out.WriteString("\n]}\n")
	return x.out.Flush()
}

func (x *exporter) holds(at abi.Time) bool { return x.span.From <= at && at <= x.span.To }

func (x *exporter) add(r record) {
	line, _ := json.Marshal(r) // every record has an encoding
	fmt.Fprintf(x.out, "%s\n%s", x.comma, line)
	x.comma = ","
}

func (x *exporter) name(what string, on track, name string) {
	x.add(record{Phase: metadata, Name: what, track: on, Args: map[string]string{"name": name}})
}

func (x *exporter) slice(on track, category, name, colour string, s trace.Span, args map[string]string) {
	x.add(record{Phase: slice, Category: category, Name: name, Colour: colour, At: micros(s.From), Length: new(micros(s.Len())), track: on, Args: args})
}

// taskTrack names a task's track the first time that it is asked for.
func (x *exporter) taskTrack(id abi.TaskID) track {
	on, named := x.tracks[id]
	if !named {
		on = (track{x.Tasks[id].Program, id})
		if on.Process == 0 {
			on.Process = id
		}
		x.name("process_name", on, x.Name(id))
		x.name("thread_name", on, shortLabel(x.Trace, id)) // a viewer may not show the id
		x.tracks[id] = on
	}
	return on
}

func (x *exporter) turns(cpu abi.CPU) {
	turns := x.Turns[cpu]
	if x.Lost[cpu] > 0 && len(turns) > 0 && x.holds(turns[0].From) {
		x.add(record{Phase: instant, Scope: ofThread, Name: fmt.Sprint(x.Lost[cpu], " earlier events were lost"), At: micros(turns[0].From), track: cpuTrack(cpu)})
	}
	for _, turn := range turns {
		turn.Span = turn.Within(x.span)
		if turn.ID != 0 && turn.Len() > 0 {
			args := map[string]string{"class": turn.Class(), "cpu": fmt.Sprint(cpu)}
			x.slice(cpuTrack(cpu), "turn", shortLabel(x.Trace, turn.ID), "", turn.Span, args)
			for _, part := range x.Working(turn) { // slices must not overlap, unless one holds the other
				x.slice(x.taskTrack(turn.ID), "turn", "running", green, part, args)
			}
		}
	}
}

var eventNames = map[abi.EventKind]string{
	abi.EventWake: "wake-up", abi.EventMigrate: "migration", abi.EventIPI: "IPI", abi.EventTimer: "timer",
	abi.EventThrottle: "throttle", abi.EventResume: "resume", abi.EventInterrupt: "network interrupt",
}

func (x *exporter) event(e *trace.Event) {
	name, shown := eventNames[e.Kind]
	args := map[string]string{"what": describe(x.Trace, e)}
	switch {
	case e.Kind == abi.EventWake: // an arrow can begin only in a slice
		x.slice(cpuTrack(e.On), "event", name, pale, trace.Span{From: e.At, To: e.At}, args)
	case shown:
		x.add(record{Phase: instant, Scope: ofThread, Category: "event", Name: name, At: micros(e.At), track: cpuTrack(e.On), Args: args})
	}
}

func (x *exporter) wait(w trace.Wait, flow int) {
	why, on := x.Explain(w).During(x.span), x.taskTrack(w.ID)
	x.slice(on, "wait", "waiting: "+why.Main.Reason.String(), colourFor(why.Main.Reason), w.Within(x.span), map[string]string{"began": x.HowBegun(why), "why": x.Why(why)})
	if w.InRuntime() {
		sameLoan := func(a, b trace.Cause) bool { return a.Reason == b.Reason && a.LentTo == b.LentTo }
		for _, part := range joinAlike(why.Stretches, sameLoan) {
			args := map[string]string{}
			if part.LentTo != 0 {
				args["lent to"] = x.Label(part.LentTo)
			}
			x.slice(on, "wait", part.Reason.String(), colourFor(part.Reason), part.Span, args)
		}
	}
	if w.Origin == trace.Woken && !w.Unfinished && x.holds(w.From) && x.holds(w.To) {
		x.add(record{Phase: flowStart, Category: "wake", Name: "wake-up", Flow: flow, At: micros(w.From), track: cpuTrack(w.WakerCPU)})
		x.add(record{Phase: flowEnd, Binds: toEnclosingSlice, Category: "wake", Name: "wake-up", Flow: flow, At: micros(w.To), track: cpuTrack(w.CPU())})
	}
}

func shortLabel(t *trace.Trace, id abi.TaskID) string { return fmt.Sprint(t.ShortName(id), " #", id) }

// describe says in a few words what an event of eventNames was.
func describe(t *trace.Trace, e *trace.Event) string {
	switch e.Kind {
	case abi.EventWake:
		return fmt.Sprintf("%s is woken for CPU %d", t.Label(e.Task), e.CPU)
	case abi.EventMigrate:
		return fmt.Sprintf("%s is sent to CPU %d", t.Label(e.Task), e.CPU)
	case abi.EventTimer:
		return fmt.Sprintf("the timer fires, %s late", trace.Brief(e.At.Since(e.When)))
	case abi.EventThrottle:
		return fmt.Sprintf("%s is throttled for %s", t.Label(e.Task), trace.Brief(e.When.Since(e.At)))
	case abi.EventResume:
		return "a group's next period begins"
	case abi.EventInterrupt:
		return "the network card interrupts"
	}
	return "an IPI arrives"
}
