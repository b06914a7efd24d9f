package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// A Stretch is the part of a trace that a user asks for.
type Stretch struct {
	trace.Span
	Unit Unit // in which it was typed
}

// A Unit is one in which times are written: "s", "ms", "us" or "ns".
type Unit string

var unitLengths = map[Unit]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// UnitOf returns the unit that a duration ends with, as it was typed. Longer ones count as seconds.
func UnitOf(typed string) Unit {
	typed = strings.NewReplacer("µ", "u", "μ", "u").Replace(strings.TrimSpace(typed))
	for _, unit := range []Unit{"ms", "us", "ns"} {
		if strings.HasSuffix(typed, string(unit)) {
			return unit
		}
	}
	return "s"
}

// format writes a time since boot, with the decimals that multiples of step need.
func (u Unit) format(at abi.Time, step time.Duration) string {
	decimals := 0
	for digit := unitLengths[u]; step%digit != 0; digit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f%s", decimals, float64(at)/float64(unitLengths[u]), u)
}

func (u Unit) exact(at abi.Time) string { return u.format(at, time.Duration(at)) }

// A View is the part of a timeline that a picture shows.
type View struct {
	trace.Span
	Unit    Unit               // of an axis in times since boot, or "" for one that counts from the focus
	Focus   *trace.Explanation // the wait that it is about, or nil
	Request *trace.Request     // the request that it is about, or nil
	Caption []string           // sentences
}

// NewView chooses what to show. The focus is the wait of the task, or of any if that
// is 0, that takes the most of the stretch. With neither a task nor a stretch, it is what
// the trace was frozen for, if anything. With no stretch, the view is around the focus.
func NewView(t *trace.Timeline, task abi.TaskID, stretch *Stretch) (View, error) {
	v, among := View{Span: trace.Span{From: t.Start, To: t.End}}, t.Whole
	marked := task == 0 && stretch == nil && t.Mark.Task != 0
	if marked {
		holdup := t.Holdup()
		task, among = t.Mark.Task, holdup.Span
		v.Span = around(among, v.Span)
		v.Caption = []string{strings.TrimSpace(t.WhoFroze() + " " + holdup.WhatElse())}
	} else if stretch != nil {
		v.Span, v.Unit = stretch.Within(v.Span), stretch.Unit
		if v.Len() == 0 {
			return v, fmt.Errorf("the trace has nothing of that time: it runs from %s to %s", trace.Instant(t.Start), trace.Instant(t.End))
		}
		among, v.Caption = v.Span, []string{v.summary(t)}
	}
	waits := slices.DeleteFunc(slices.Clone(t.Waits), func(w trace.Wait) bool { return task != 0 && w.ID != task || w.Within(among).Len() == 0 })
	switch {
	case len(waits) > 0 && stretch != nil:
		v.focusWithin(t, waits)
	case len(waits) > 0:
		v.Focus = t.Explain(trace.Longest(waits))
		v.Caption = append(v.Caption, t.HowLong(v.Focus)+". "+t.HowBegun(v.Focus), t.Why(v.Focus))
		if !marked {
			v.Span = around(v.Focus.Span, v.Span)
		}
	case marked:
	case task != 0 && stretch != nil:
		return v, fmt.Errorf("the trace shows no wait of %s in that time", t.Label(task))
	case task != 0:
		return v, fmt.Errorf("the trace shows no wait of %s", t.Label(task))
	case v.Within(t.Whole).Len() > 0 || stretch == nil:
		v.Caption = append(v.Caption, "No task waited for a CPU.")
	}
	return v, nil
}

// summary says what the CPUs did in v.
func (v *View) summary(t *trace.Timeline) string {
	text := fmt.Sprintf("From %s to %s, which is %s", v.Unit.exact(v.From), v.Unit.exact(v.To), trace.Brief(v.Len()))
	if v.From < t.Whole.From {
		return fmt.Sprintf("%s. Events were lost until %s, so no wait before that is known.", text, trace.Instant(t.Whole.From))
	}
	var busy time.Duration
	ran := map[abi.TaskID]bool{}
	for _, turn := range slices.Concat(t.Turns...) {
		if d := turn.Within(v.Span).Len(); d > 0 && turn.ID != 0 {
			busy, ran[turn.ID] = busy+d, true
		}
	}
	tasks := "tasks"
	if len(ran) == 1 {
		tasks = "task"
	}
	return fmt.Sprintf("%s, %d %s ran and used %.0f%% of the CPU time.", text, len(ran), tasks, 100*float64(busy)/float64(v.Len())/float64(t.CPUs))
}

// focusWithin takes the wait that froze the trace, if that is in v, or else the one that
// has the most of v. It explains only the part that is in v.
func (v *View) focusWithin(t *trace.Timeline, waits []trace.Wait) {
	marked := slices.DeleteFunc(slices.Clone(waits), func(w trace.Wait) bool { return !t.Marks(w) })
	if len(marked) > 0 {
		waits = marked
	}
	inView := func(w trace.Wait) time.Duration { return w.Within(v.Span).Len() }
	w := slices.MaxFunc(waits, func(a, b trace.Wait) int { return cmp.Compare(inView(a), inView(b)) })
	v.Focus = t.Explain(w).During(v.Span)
	howLong := t.HowLong(v.Focus)
	if inView(w) < w.Len() {
		howLong += fmt.Sprintf(", of which %s is in this stretch", trace.Brief(inView(w)))
	}
	v.Caption = append(v.Caption, howLong+". "+t.HowBegun(v.Focus), t.Why(v.Focus))
}

// around returns s with room to see what came before and after.
func around(s, limit trace.Span) trace.Span {
	margin := max(s.Len()/2, time.Microsecond)
	return trace.Span{From: s.From.Add(-margin), To: s.To.Add(margin)}.Within(limit)
}
