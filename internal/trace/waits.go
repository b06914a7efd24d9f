package trace

import (
	"maps"
	"slices"

	"github.com/lagom-os/lagom/internal/abi"
)

// A waitFinder follows every task through the events.
type waitFinder struct {
	*Timeline
	wakes map[wake]*Event
	moves map[abi.TaskID]*Event // each task's last
	open  map[abi.TaskID]*Wait
	seen  map[abi.TaskID]bool   // it has left a CPU, so any later wait has a known beginning
	last  map[abi.TaskID]Runner // as it was when it last got a CPU
}

// A wake joins a wake-up to its arrival, which another CPU may stamp as the earlier.
type wake struct {
	task abi.TaskID
	at   abi.Time
}

func (t *Timeline) findWaits() {
	f := waitFinder{
		Timeline: t, wakes: map[wake]*Event{}, moves: map[abi.TaskID]*Event{},
		open: map[abi.TaskID]*Wait{}, seen: map[abi.TaskID]bool{}, last: map[abi.TaskID]Runner{},
	}
	for i := range t.Events {
		if e := &t.Events[i]; e.Kind == abi.EventWake {
			f.wakes[wake{e.Task, e.At}] = e
		}
	}
	for i := range t.Events {
		switch e := &t.Events[i]; {
		case e.At < t.Whole.From:
		case e.Kind == abi.EventReady:
			f.ready(e)
		case e.Kind == abi.EventMigrate:
			f.migrated(e)
		case e.Kind == abi.EventSwitch:
			f.switched(e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(f.open)) {
		f.open[id].Unfinished = true
		f.close(f.open[id], t.End)
	}
}

func (f *waitFinder) ready(e *Event) {
	if e.Task == e.Other {
		return // it was woken before it had left the CPU
	}
	w := f.open[e.Task]
	if w == nil {
		w = &Wait{Runner: e.Runner(), Span: Span{From: min(e.When, e.At)}, Origin: TimedOut}
		switch waking := f.wakes[wake{e.Task, e.When}]; {
		case waking != nil:
			w.Origin, w.Waker, w.WakerCPU = Woken, waking.Other, waking.On
			w.WokenFor = f.steps[waking.When]
		case e.Arrival == abi.ArrivedNew:
			w.Origin = Started
		case e.Arrival == abi.ArrivedMoved:
			w.Origin = Descheduled
		}
		w.legs = []leg{{from: w.From, cpu: e.On}}
		// A sleeper is sent to another CPU only once its own has taken the timer.
		if move := f.moves[e.Task]; move != nil && move.At > w.From {
			w.legs = []leg{{from: w.From, cpu: move.On}, {from: move.At, cpu: e.On}}
		}
		f.open[e.Task] = w
	}
	w.Runner = lessUrgent(w.Runner, e.Runner())
	w.legs = append(w.legs, leg{from: e.At, cpu: e.On, claim: e.Readiness})
}

func (f *waitFinder) migrated(e *Event) {
	if w, to := f.open[e.Task], abi.CPU(e.CPU); w == nil {
		f.moves[e.Task] = e
	} else if w.CPU() != to {
		w.legs = append(w.legs, leg{from: e.At, cpu: to})
	}
}

func (f *waitFinder) switched(e *Event) {
	f.seen[e.Other] = true
	if e.Readiness != abi.NotReady {
		from := min(e.When, e.At)
		w := &Wait{Runner: f.last[e.Other], Span: Span{From: from}, Origin: Descheduled, legs: []leg{{from: from, cpu: e.On, claim: e.Readiness}}}
		if turn := f.turnAt(e.On, e.At-1); turn.ID == e.Other {
			w.Runner = turn.Runner
		}
		w.ID = e.Other
		f.open[e.Other] = w
	}
	f.last[e.Task] = e.Runner()
	w := f.open[e.Task]
	if w == nil && e.Task != 0 && !f.seen[e.Task] {
		w = &Wait{Runner: e.Runner(), Span: f.Whole, legs: []leg{{from: f.Whole.From, cpu: e.On, place: queuedUnseen, claim: abi.Ready}}}
	}
	if w != nil {
		w.Runner = lessUrgent(w.Runner, e.Runner())
		f.close(w, e.At)
	}
}

func (f *waitFinder) close(w *Wait, at abi.Time) {
	w.To = at
	if w.From < f.Whole.From {
		w.From, w.Origin = f.Whole.From, BeforeTrace
	}
	delete(f.open, w.ID)
	f.Waits = append(f.Waits, *w)
}
