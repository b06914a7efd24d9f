package timeline

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// A View is the part of a timeline that a picture shows.
type View struct {
	trace.Span
	Focus   *trace.Explanation // the wait that it is about, or nil
	Caption []string           // sentences
}

// NewView chooses what to show. The focus is the longest wait of the task, or of
// any if that is 0, in the span. With neither a task nor a span, it is what the
// trace was frozen for, if anything. With no span, the view is around the focus.
func NewView(t *trace.Timeline, task abi.TaskID, span *trace.Span) (View, error) {
	v, among := View{Span: trace.Span{From: t.Start, To: t.End}}, t.Whole
	marked := task == 0 && span == nil && t.Mark.Task != 0
	if marked {
		task, among = t.Mark.Task, trace.Span{From: t.Mark.From, To: t.Mark.To}
		v.Span = around(among, v.Span)
		v.Caption = []string{fmt.Sprintf("The trace was frozen by %s, which was held up for %s.", t.Label(task), trace.Brief(among.Len()))}
	} else if span != nil {
		v.Span, among = span.Within(v.Span), *span
		if v.Len() == 0 {
			return v, fmt.Errorf("the trace has nothing of that time: it runs from %s to %s", trace.Instant(t.Start), trace.Instant(t.End))
		}
	}
	waits := slices.DeleteFunc(slices.Clone(t.Waits), func(w trace.Wait) bool { return task != 0 && w.ID != task || w.Within(among).Len() == 0 })
	switch {
	case len(waits) > 0:
		v.Focus = t.Explain(trace.Longest(waits))
		v.Caption = append(v.Caption, t.HowLong(v.Focus)+". "+t.HowBegun(v.Focus), t.Why(v.Focus))
		if span == nil && !marked {
			v.Span = around(v.Focus.Span, v.Span)
		}
	case marked:
		v.Caption = append(v.Caption, "It was not waiting for a CPU: the firmware or the hypervisor had taken that away.")
	case task != 0:
		return v, fmt.Errorf("the trace shows no wait of %s", t.Label(task))
	default:
		v.Caption = []string{"No task waited for a CPU."}
	}
	return v, nil
}

// around returns s with room to see what came before and after.
func around(s, limit trace.Span) trace.Span {
	margin := max(s.Len()/2, time.Microsecond)
	return trace.Span{From: s.From.Add(-margin), To: s.To.Add(margin)}.Within(limit)
}
