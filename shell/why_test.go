package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/exit"
)

// stageWait has task 1 wake task 10 at 1 ms. With that claim, it waits on CPU 1
// until 4 ms, while task 11 runs. Both have the settings that they have now.
func (r *rig) stageWait(claim abi.Readiness) {
	const woken, runs = abi.Time(time.Millisecond), abi.Time(4 * time.Millisecond)
	about := func(id abi.TaskID, e abi.Event) abi.Event {
		t := r.tasks[id]
		e.Task, e.Policy, e.Priority, e.Group = id, t.Policy, t.Priority, t.Group
		return e
	}
	cpu := uint8(r.cpus - 1)
	r.staged[0] = []abi.Event{{At: woken, Kind: abi.EventWake, Task: 10, Other: 1, CPU: cpu}}
	ready := abi.Event{At: woken, When: woken, Kind: abi.EventReady, Other: 11, Readiness: claim, Arrival: abi.ArrivedWoken}
	if claim == abi.NotReady {
		ready.At, ready.Readiness = runs, abi.Ready
	}
	r.staged[cpu] = append(r.staged[cpu],
		about(11, abi.Event{At: woken, Kind: abi.EventIPI}), about(10, ready), about(10, abi.Event{At: runs, When: runs, Kind: abi.EventSwitch, Other: 11}))
}

func TestWhyTellsTheStoryOfAWait(t *testing.T) {
	withRig(t, "in text", func(r *rig) {
		r.run("chrt -f -p 50 11")
		r.stageWait(abi.Ready)
		equal(r, "stdout", r.must("sched why 10"), `Task 10 (server) waited 3ms for CPU 1, the longest of 1 wait in the last 1s.
Task 1 (shell) on CPU 0 woke it at 60.001000s.
Reason: higher class. It is OTHER, and task 11 (server) is FIFO 50.

FOR  CPU  RAN INSTEAD                REASON
3ms    1  task 11 (server), FIFO 50  higher class

With a higher priority, it would go first:
  chrt -f -p 51 10
`)
		equal(r, "of a sleeper", r.must("sched why 4 20"), "In the last 20ms, task 4 (shell) never waited for a CPU: it slept, or had one\nto itself.\n")
		equal(r, "with -a", r.values("sched why -json -a 11", "id", "waits"), "10 1")
	})
	withRig(t, "in JSON", func(r *rig) {
		r.tasks[11].Name = abi.NameOf(`<b>"x"&`)
		r.stageWait(abi.Ineligible)
		equal(r, "stdout", r.must("sched why -json 10 50"), `{"id":10,"name":"server","window_ms":50,"waits":1,"wait_us":3000,"whole":true,"at_us":60001000,`+
			`"cpu":1,"origin":"woken","waker":1,"reason":"ineligible",`+
			`"instead":[{"id":11,"name":"\u003cb\u003e\"x\"\u0026","cpu":1,"time_us":3000,"reason":"ineligible"}],"advice":"sched nice 10 -5"}`+"\n")
	})
}

func TestWhyKnowsTasksThatHaveEnded(t *testing.T) {
	for _, args := range []string{"10", "-a 11"} {
		withRig(t, args, func(r *rig) {
			r.stageWait(abi.Ready)
			r.must("trace start; sleep 1; trace stop")
			r.ended = append(r.ended, abi.TraceTask{ID: 10, Program: 10})
			delete(r.tasks, 10)
			equal(r, "its wait", r.values("sched why -json "+args, "id", "wait_us"), "10 3000")
		})
	}
}

func TestWhyAdvisesACommandThatTheShellAccepts(t *testing.T) {
	for _, test := range []struct {
		settings string
		cpus     uint32
		claim    abi.Readiness
		want     string
	}{
		{"sched nice 10 -18", 2, abi.Ineligible, "sched nice 10 -20"},
		{"sched nice 10 -20", 2, abi.Ineligible, "chrt -f -p 1 10"},
		{"group create a; group move a 10", 2, abi.Ineligible, "group set a -weight 300"},
		{"chrt -i -p 10", 2, abi.Ineligible, "chrt -o -p 0 10"},
		{"", 2, abi.Ready, "sched slice 10 100us"},
		{"sched slice 10 100", 2, abi.Ready, "chrt -f -p 1 10"},
		{"chrt -b -p 10", 2, abi.Ready, "chrt -o -p 0 10"},
		{"sched policy rr", 2, abi.Ready, "sched policy eevdf"},
		{"chrt -d -T 1ms -P 10ms -p 10; chrt -d -T 1ms -P 5ms -p 11", 2, abi.Ready, "chrt -d -T 1ms -D 5ms -P 10ms -p 0 10"},
		{"chrt -f -p 99 11", 2, abi.Ready, "taskset -c -p 0 10"},
		{"chrt -f -p 99 11", 1, abi.Ready, "chrt -o -p 0 11"},
		{"chrt -f -p 5 10", 2, abi.Ready, "sched rt -1"},
		{"chrt -d -T 6ms -P 10ms -p 10", 2, abi.Throttled, "chrt -d -T 9.5ms -D 10ms -P 10ms -p 0 10"},
		{"group create a -quota 5ms; group create a/b -quota 50ms; group move a/b 10", 2, abi.Throttled, "group set a -quota 10ms"},
		{"", 2, abi.NotReady, "latency -stalls -a 1"},
	} {
		withRig(t, test.want, func(r *rig) {
			r.cpus = test.cpus
			_, _, s := r.run(test.settings)
			equal(r, "the settings' status", s, exit.Success)
			r.stageWait(test.claim)
			equal(r, "advice", r.values("sched why -json 10", "advice"), `"`+test.want+`"`)
			_, _, s = r.run(test.want)
			equal(r, "its status", s, exit.Success)
		})
	}
}

func TestWhyLeavesTheTraceAsItFindsIt(t *testing.T) {
	for source, want := range map[string]string{
		"":                                  `1000; "off"`,
		"trace start; sleep 3":              `3000; "recording"`,
		"trace start; sleep 2; trace stop":  `2000; "frozen"`,
		"trace start; sleep 2; trace clear": `1000; "off"`,
	} {
		withRig(t, source, func(r *rig) {
			r.must(source)
			equal(r, "window and state", r.values("sched why -json 10", "window_ms")+"; "+r.values("trace -json", "state"), want)
		})
	}
}

func TestTraceDumpHoldsWhatTheKernelDoes(t *testing.T) {
	for flags, want := range map[string]struct {
		events int
		lost   []uint64
	}{"": {301, []uint64{0, 7}}, "-n 100": {100, []uint64{1, 207}}} {
		withRig(t, flags, func(r *rig) {
			r.staged[0], r.lost[1] = []abi.Event{{Kind: abi.EventResume}}, 7
			for at := range abi.Time(300) { // more than a batch
				r.staged[1] = append(r.staged[1], abi.Event{At: at, Kind: abi.EventIPI, Task: 10})
			}
			d, err := trace.Parse(strings.NewReader(r.must("trace start; sleep 1; trace dump " + flags)))
			if err != nil || d.Damage != nil || d.NoEnd || len(d.Events) != want.events || !slices.Equal(d.Lost[:2], want.lost) || d.Name(10) != "server" {
				r.Errorf("got %v and %+v", err, d)
			}
			equal(r, "the trace", r.values("trace -json", "state", "events", "lost"), `"frozen" 301 7`)
		})
	}
}
