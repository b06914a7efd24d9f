package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
)

// In these, task 1 reads, task 2 is the driver or a rival, and task 3 is the worker.

func step(at abi.Time, kind abi.EventKind, r Runner, after abi.Time) Event {
	e := event(0, at, kind, Runner{ID: r.ID}).when(after)
	if kind != abi.EventInterrupt {
		e.Other = 80
	}
	if kind == abi.EventReadable {
		e.Arrival = abi.ArrivedData
	}
	return e
}

// wakesFor has a task woken on CPU 0 for a step, and run there from some later time.
func wakesFor(at abi.Time, waker, r Runner, step, runs abi.Time) []Event {
	return []Event{event(0, at, abi.EventWake, r).by(waker).when(step), ready(0, at, r, abi.Ready).by(waker), switches(0, runs, waker, r)}
}

// follow tells every request, as "stage@time/task", with any wait that led there.
func follow(t *Timeline) string {
	var told []string
	for _, r := range t.Requests() {
		var steps []string
		for _, l := range t.Legs(&r) {
			steps = append(steps, fmt.Sprintf("%v@%d/%d", l.Stage, l.At, l.Task))
			if l.Waited > 0 {
				steps = append(steps, fmt.Sprintf("(%d %v)", l.Waited, l.Main.Reason))
			}
		}
		told = append(told, strings.Join(steps, " "))
	}
	return strings.Join(told, "; ")
}

func TestRequestsAreFollowedOnlyByTheirLinks(t *testing.T) {
	var (
		start    = []Event{runs(0, hog)}
		arrives  = []Event{step(10, abi.EventInterrupt, third, 0), step(20, abi.EventQueued, hog, 10)}
		worked   = append(wakesFor(21, hog, third, 0, 100), step(110, abi.EventInput, third, 20))
		readable = []Event{step(120, abi.EventReadable, third, 110)}
		read     = []Event{step(200, abi.EventRead, fair, 120)}
	)
	for _, test := range []struct {
		name   string
		events [][]Event
		want   string
	}{
		{"every step", [][]Event{start, arrives, worked, readable, wakesFor(121, third, fair, 120, 150), read},
			"interrupt@10/0 queued@20/2 protocol@110/3 (79 higher class) readable@120/3 woken@121/1 running@150/1 (29 later deadline) read@200/1"},
		{"the reader is woken for something else", [][]Event{start, readable, wakesFor(121, third, fair, 0, 150), read},
			"readable@120/3 read@200/1 (29 higher class)"},
		{"the thread that is woken runs too late", [][]Event{start, readable, wakesFor(121, hog, third, 120, 300), read}, "readable@120/3 read@200/1"},
		{"another frame's interrupt is nearer", [][]Event{start, arrives[:1], {step(15, abi.EventInterrupt, third, 0), step(120, abi.EventReadable, hog, 10)}, read},
			"interrupt@10/0 readable@120/2 read@200/1"},
		{"it caused no interrupt", [][]Event{start, arrives[:1], {step(120, abi.EventReadable, hog, 0)}, read}, "readable@120/2 read@200/1"},
		{"two steps have one time", [][]Event{start, readable, readable, read}, ""},
		{"it came before the trace", [][]Event{start, read}, ""},
		{"it is never read", [][]Event{start, arrives, worked, readable}, ""},
	} {
		if got := follow(timelineOf(slices.Concat(test.events...)...)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAWakeUpNamesItsStep(t *testing.T) {
	for kind, want := range map[abi.EventKind]string{
		abi.EventInterrupt: "The network card's interrupt on CPU 0 woke it at 0.000000s.",
		abi.EventReadable:  "Task 2 (?) on CPU 0 woke it at 0.000000s, for data on port 80.",
	} {
		timeline := timelineOf(append(wakesFor(11, rival, fair, 10, 20), runs(0, rival), step(10, kind, rival, 0))...)
		if got := timeline.HowBegun(timeline.Explain(timeline.WaitsOf(1)[0])); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
