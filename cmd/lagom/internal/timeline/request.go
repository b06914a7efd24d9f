package timeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// This file shows requests, in the picture and for Perfetto.

// RequestsIn returns those of t that lie wholly in a span.
func RequestsIn(t *trace.Timeline, s trace.Span) []trace.Request {
	return slices.DeleteFunc(t.Requests(), func(r trace.Request) bool { return r.From < s.From || r.To > s.To })
}

// NewRequestView is around the slowest request in a span, of those that a task read, or any if that is 0.
func NewRequestView(t *trace.Timeline, task abi.TaskID, s trace.Span) (View, error) {
	requests := slices.DeleteFunc(RequestsIn(t, s), func(r trace.Request) bool { return task != 0 && r.Reader() != task })
	switch {
	case len(requests) == 0 && task != 0:
		return View{}, fmt.Errorf("the trace shows no request that %s read", t.Label(task))
	case len(requests) == 0:
		return View{}, errors.New("the trace shows no request: nothing both came for a TCP or UDP socket and was read")
	}
	r := trace.Slowest(requests)
	return View{Span: around(r.Span, trace.Span{From: t.Start, To: t.End}), Request: r, Caption: Describe(t, requests)}, nil
}

// Describe puts the slowest of some requests into sentences.
func Describe(t *trace.Timeline, requests []trace.Request) []string {
	r, which := trace.Slowest(requests), fmt.Sprintf("The slowest of %d requests", len(requests))
	if len(requests) == 1 {
		which = "The one request"
	}
	return []string{fmt.Sprintf("%s: %s.", which, trace.HowLongRequest(r)), t.Chain(r)}
}

// legNames say what a request waits for, on its way to each stage.
var legNames = [trace.NumStages]string{
	trace.StageQueued: "to its socket", trace.StageProtocol: "waits for TCP", trace.StageReadable: "becomes readable",
	trace.StageWoken: "wakes a thread", trace.StageRunning: "waits for that thread", trace.StageRead: "waits to be read",
}

var legColours = [...]colour{"#fbd9a5", "#f5b971"}

func (p *picture) requestRow(r *trace.Request, y length) {
	p.rowName(y, bold, r.String())
	for i, l := range p.Legs(r)[1:] {
		name, long := legNames[l.Stage], trace.Brief(l.Len())
		tip := fmt.Sprintf("%s for %s, until %v: %s", name, long, l.Stage, p.Label(l.Task))
		p.bar(new(thinner), y, l.Span, legColours[i%len(legColours)], ink, tip, name+", "+long, long)
	}
}

// request writes r as an asynchronous slice, since requests overlap, with one within it for each leg.
func (x *exporter) request(r *trace.Request, id int) {
	edge := func(phase, name string, at abi.Time, args map[string]string) {
		x.add(record{Phase: phase, Category: "request", Name: name, Flow: id, At: micros(at), track: x.taskTrack(r.Reader()), Args: args})
	}
	edge(asyncBegin, r.String(), r.From, map[string]string{"first step": r.Steps[0].Stage.String()})
	for i, step := range r.Steps[1:] {
		edge(asyncBegin, legNames[step.Stage], r.Steps[i].At, map[string]string{"until": step.Stage.String(), "task": x.Label(step.Task)})
		edge(asyncEnd, legNames[step.Stage], step.At, nil)
	}
	edge(asyncEnd, r.String(), r.To, nil)
}
