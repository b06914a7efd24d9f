package trace

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file finds the waits inside Go's runtime, and joins them to the waits for a CPU
// around them. To the run queues, one late wake-up of a goroutine looks like this:
//
//	timer    runs   sleeps   wakes to lend anew   sleeps   is handed a P   runs
//	|--wait--|      |        |--wait--|           |        |--wait--|      |
//	             ^EventAwaitsP                                           ^EventWaitOver
//
// Each of the three waits is short, and the goroutine was late by the whole line. So the
// whole line becomes one Wait. Its first and last parts have the run queues' causes. All
// between is the runtime's doing, since the thread had nothing to go on with.

var runtimeReasons = map[abi.EventKind]Reason{
	abi.EventAwaitsP: NeedsP, abi.EventAwaitsWorld: WorldStopped, abi.EventAwaitsOthers: StoppingOthers, abi.EventAwaitsLock: RuntimeLock,
}

// joinRuntimeWaits follows findWaits.
func (t *Timeline) joinRuntimeWaits() {
	inRuntime, forCPU := t.findRuntimeWaits(), map[abi.TaskID][]Wait{}
	t.Waits = slices.DeleteFunc(t.Waits, func(w Wait) bool {
		if inRuntime[w.ID] != nil {
			forCPU[w.ID] = append(forCPU[w.ID], w)
		}
		return inRuntime[w.ID] != nil
	})
	for _, id := range slices.Sorted(maps.Keys(inRuntime)) {
		t.Waits = append(t.Waits, t.join(inRuntime[id], forCPU[id])...)
	}
	slices.SortStableFunc(t.Waits, func(a, b Wait) int { return cmp.Compare(a.To, b.To) })
}

// findRuntimeWaits returns each task's, in order.
func (t *Timeline) findRuntimeWaits() map[abi.TaskID][]Wait {
	found := map[abi.TaskID][]Wait{}
	for _, e := range t.Events {
		reason, begins := runtimeReasons[e.Kind]
		if e.At < t.Whole.From || !begins && e.Kind != abi.EventWaitOver {
			continue
		}
		waits := found[e.Task]
		open := len(waits) > 0 && waits[len(waits)-1].Unfinished
		switch {
		case begins && !open:
			waits = append(waits, Wait{Runner: e.Runner(), Span: Span{e.At, t.End}, Origin: InRuntime, Unfinished: true})
		case !begins && waits == nil: // the event that gave its reason came before the trace
			waits = []Wait{{Runner: e.Runner(), Span: t.Whole, legs: []leg{{from: t.Whole.From, cpu: e.On, place: held, reason: Unknown}}}}
		case !begins && !open:
			continue
		}
		if w := &waits[len(waits)-1]; begins {
			w.legs = append(w.legs, leg{from: e.At, cpu: e.On, place: held, reason: reason, lentTo: e.Other})
		} else {
			w.To, w.Unfinished = e.At, false
		}
		found[e.Task] = waits
	}
	return found
}

// join merges one task's two kinds of wait.
func (t *Timeline) join(inRuntime, forCPU []Wait) (joined []Wait) {
	for _, w := range inRuntime {
		for len(forCPU) > 0 && forCPU[0].To <= w.From {
			joined, forCPU = append(joined, forCPU[0]), forCPU[1:]
		}
		within := 0
		for within < len(forCPU) && forCPU[within].To <= w.To {
			within++
		}
		if within > 0 {
			w.endWith(forCPU[within-1])
		}
		forCPU = forCPU[within:]

		// Go back to the wake-up, unless the thread has had time since for work of its own.
		for room := t.briefRun(); len(joined) > 0 && (w.Origin == InRuntime || w.Origin == Descheduled); {
			earlier := joined[len(joined)-1]
			room -= w.From.Since(earlier.To)
			if room < 0 || earlier.To > w.From {
				break
			}
			w.beginWith(earlier)
			joined = joined[:len(joined)-1]
		}
		joined = append(joined, w)
	}
	return append(joined, forCPU...)
}

// briefRun is the longest that the runtime takes, after a wake-up, to find that it must
// wait. It may first hand its P to another thread, which costs a few wake-ups.
func (t *Timeline) briefRun() time.Duration { return 5 * t.Prompt }

// endWith gives the end of w, a wait in the runtime, the causes of the last wait for a
// CPU within it. That does not apply if the thread went on to wait in the runtime again.
func (w *Wait) endWith(last Wait) {
	runtime := w.legs[len(w.legs)-1]
	if last.From < runtime.from || last.Origin == BeforeTrace {
		return
	}
	for _, l := range last.legs {
		l.reason, l.lentTo = runtime.reason, runtime.lentTo
		w.legs = append(w.legs, l)
	}
	runtime.from, runtime.cpu = last.To, last.CPU()
	w.legs = append(w.legs, runtime)
}

// beginWith extends w back to the start of an earlier wait.
func (w *Wait) beginWith(earlier Wait) {
	w.legs = append(append(earlier.legs, leg{from: earlier.To, cpu: earlier.CPU(), place: onCPU}), w.legs...)
	w.From, w.Origin, w.Waker, w.WakerCPU = earlier.From, earlier.Origin, earlier.Waker, earlier.WakerCPU
	w.WokenFor = earlier.WokenFor
	w.Runner = lessUrgent(earlier.Runner, w.Runner)
}

// runtimeWaits gives the reason for each of the runtime's words in abi.Task.WaitsIn.
var runtimeWaits = map[abi.Name]Reason{
	abi.NameOf("go-p"): NeedsP, abi.NameOf("go-world"): WorldStopped, abi.NameOf("go-others"): StoppingOthers, abi.NameOf("go-lock"): RuntimeLock,
}
