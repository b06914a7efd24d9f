package main

import (
	"regexp"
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
	if r.tasks[10].Priority > r.tasks[11].Priority && r.reserve.Runtime >= 0 {
		r.staged[cpu] = append(r.staged[cpu], about(11, abi.Event{At: woken, When: runs, Kind: abi.EventReserve}))
	}
}

// stageRequest follows stageWait. It makes a datagram the reason for that wake-up, which task 10 reads at 5 ms.
func (r *rig) stageRequest() {
	const came, read = abi.Time(900 * time.Microsecond), abi.Time(5 * time.Millisecond)
	r.staged[0][0].When = came
	r.staged[0] = slices.Insert(r.staged[0], 0, abi.Event{At: came, Kind: abi.EventReadable, Task: 1, Other: 53, Arrival: abi.ArrivedDatagram})
	r.staged[r.cpus-1] = append(r.staged[r.cpus-1], abi.Event{At: read, When: came, Kind: abi.EventRead, Task: 10, Other: 53})
}

func TestARequestIsShownStepByStep(t *testing.T) {
	withRig(t, "in text", func(r *rig) {
		r.stageWait(abi.Ineligible)
		r.stageRequest()
		_, got, _ := strings.Cut(r.must("sched why 11"), "The slowest")
		equal(r, "for any thread of its program", got, ` of its program's 1 request: a datagram on port 53 was read 4.1ms
after it became readable at 60.000900s.

AFTER  STEP      CPU  TASK              IT WAITED  REASON
  0us  readable    0  task 1 (shell)            -  -
100us  woken       0  task 10 (server)          -  -
3.1ms  running     1  task 10 (server)        3ms  ineligible
4.1ms  read        1  task 10 (server)          -  -

Most of that was a wait of task 10 (server): ineligible, behind task 11
(server).
`)
		equal(r, "for another program", strings.Contains(r.must("sched why 4"), "request"), false)
		equal(r, "the list", r.must("trace requests"), `PORT  READER  INTERRUPT  QUEUED  PROTOCOL  READABLE  WOKEN  RUNNING   READ
  53      10          -       -         -       0us  100us    3.1ms  4.1ms
`)
		equal(r, "the trace afterwards", r.values("trace -json", "state"), `"off"`)
	})
}

func TestWhyTellsTheStoryOfAWait(t *testing.T) {
	withRig(t, "in text", func(r *rig) {
		r.run("chrt -f -p 50 11")
		r.tasks[10].GoRelease = abi.NameOf("go1.26.8")
		r.stageWait(abi.Ready)
		equal(r, "stdout", r.must("sched why 10"), `Task 10 (server) waited 3ms for CPU 1, the longest of 1 wait in the last 1s.
Task 1 (shell) on CPU 0 woke it at 60.001000s.
Reason: higher class. It is OTHER, and task 11 (server) is FIFO 50.

FOR  CPU  RAN INSTEAD                REASON
3ms    1  task 11 (server), FIFO 50  higher class

With a higher priority, it would go first:
  chrt -f -p 51 10
`)
		equal(r, "of a sleeper", r.must("sched why 4 20"), "In the last 20ms, task 4 (shell) never waited for a CPU: it slept, or had one\nto itself.\n"+
			"\nThe kernel has no descriptor of this program's Go runtime, so any wait in there\nlooks like sleep.\n")
		equal(r, "with -a", r.values("sched why -json -a 11", "id", "waits"), "10 1")
	})
	withRig(t, "in JSON", func(r *rig) {
		r.tasks[11].Name = abi.NameOf(`<b>"x"&`)
		r.stageWait(abi.Ineligible)
		equal(r, "stdout", r.must("sched why -json 10 50"), `{"id":10,"name":"server","thread":"","window_ms":50,"waits":1,"wait_us":3000,"whole":true,"at_us":60001000,`+
			`"cpu":1,"origin":"woken","waker":1,"reason":"ineligible",`+
			`"instead":[{"id":11,"name":"\u003cb\u003e\"x\"\u0026","thread":"","cpu":1,"time_us":3000,"reason":"ineligible","lent_to":0}],`+
			`"advice":"sched nice 10 -5","advice_text":"A lower nice gives it a larger share:","others":[]}`+"\n")
	})
}

func TestWhyGivesNoAdviceThatCannotHelp(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{"chrt -f -p 5 10; sched rt -1", "", `"unknown" "" "Without the cause`},
		{"chrt -f -p 5 10", "sched rt -1", `"throttled" "" "The reserve is off now."`},
		{"chrt -f -p 5 11", "chrt -f -p 90 10", `"higher class" "" "Its class or priority has changed`},
	} {
		withRig(t, test.want, func(r *rig) {
			r.run(test.before)
			r.stageWait(abi.Ready)
			r.run(test.after)
			if got := r.values("sched why -json 10", "reason", "advice", "advice_text"); !strings.HasPrefix(got, test.want) {
				r.Errorf("got %s", got)
			}
		})
	}
}

// stageRuntimeWait has task 11 wake at 1 ms and wait in Go's runtime until 3 ms, while it
// lends to task 10. That then waits for far longer, behind task 1.
func (r *rig) stageRuntimeWait(kind abi.EventKind) {
	const ms = abi.Time(time.Millisecond)
	r.staged[0] = nil
	add := func(at abi.Time, kind abi.EventKind, task, other abi.TaskID, claim abi.Readiness) {
		e := abi.Event{At: at, When: at, Kind: kind, Task: task, Other: other, Readiness: claim, Arrival: abi.ArrivedWoken, Policy: r.tasks[task].Policy}
		if task != 1 {
			e.Priority = r.tasks[11].Priority
		}
		r.staged[0] = append(r.staged[0], e)
	}
	add(0, abi.EventIPI, 10, 0, 0)
	add(ms, abi.EventReady, 11, 10, abi.Ready)
	add(ms, abi.EventSwitch, 11, 10, abi.Ready)
	add(ms, kind, 11, 10, 0)
	add(ms, abi.EventSwitch, 10, 11, abi.NotReady)
	add(3*ms, abi.EventReady, 11, 10, abi.Ready)
	add(3*ms, abi.EventSwitch, 11, 10, abi.Ineligible)
	add(3*ms, abi.EventWaitOver, 11, 0, 0)
	add(3*ms, abi.EventSwitch, 1, 11, abi.NotReady)
	add(50*ms, abi.EventSwitch, 10, 1, abi.NotReady)
}

func TestWhyExplainsWaitsInTheRuntime(t *testing.T) {
	withRig(t, "in text", func(r *rig) {
		r.run("chrt -f -p 90 11")
		r.tasks[11].Thread, r.tasks[10].GoRelease = abi.NameOf("loop"), abi.NameOf("go1.26.8")
		r.stageRuntimeWait(abi.EventAwaitsP)
		equal(r, "stdout", r.must("sched why -a 10"), `Task 11 (server:loop) was held up for 2ms, the longest of 1 wait in the last
1s. Its timer was due to wake it at 60.001000s.
Reason: needs a P. Its goroutine was ready, and waited for Go's scheduler to
hand it one of the GOMAXPROCS places to run Go code. It lent its priority to
task 10 (server).

FOR  CPU  RAN INSTEAD                      REASON     LENT TO
2ms    0  task 10 (server), OTHER lent 90  needs a P       10

No priority gets it a P sooner. Start its program with a GOMAXPROCS above the
number of its busy goroutines and, since a pause takes every P away, a higher
GOGC. Or move this thread's work to a program of its own.

Its program's other threads that waited, the most urgent first:
ID  NAME    CLASS  WAITS  LONGEST  REASON
10  server  OTHER      2     47ms  ineligible
`)
	})
	for kind, want := range map[abi.EventKind]string{
		abi.EventAwaitsWorld: `"world stopped" .*GOGC`, abi.EventAwaitsOthers: `"stopping others" .*allocates`, abi.EventAwaitsLock: `"runtime lock" .*such a lock`,
	} {
		withRig(t, want, func(r *rig) {
			r.stageRuntimeWait(kind)
			if got := r.values("sched why -json 11", "reason", "advice_text"); !regexp.MustCompile(want).MatchString(got) {
				r.Errorf("got %s", got)
			}
		})
	}
}

func TestWhyBeginsWithTheMostUrgentThread(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                   "10", // of equals, the one that waited longest
		"sched nice 10 1":                    "11",
		"sched nice 11 19; chrt -i -p 10":    "11",
		"sched nice 10 -20; chrt -f -p 1 11": "11",
		"chrt -f -p 2 10; chrt -f -p 1 11":   "10",
		"chrt -f -p 99 10; chrt -d -T 1ms -P 5ms -p 11": "11",
	} {
		withRig(t, settings, func(r *rig) {
			r.run(settings)
			r.stageRuntimeWait(abi.EventAwaitsP)
			equal(r, "the thread", r.values("sched why -json -a 10", "id"), want)
		})
	}
}

func TestThreadsShowTheirOwnNamesAsText(t *testing.T) {
	const hostile, shown = "a \"<b>\n\x1b[2J\xff", "a \"<b>\ufffd\ufffd[2J\ufffd"
	withRig(t, "", func(r *rig) {
		r.tasks[11].Thread, r.tasks[11].State, r.tasks[11].GoRelease = abi.NameOf(hostile), abi.Runnable, abi.NameOf("go1.26.8")
		r.stageWait(abi.Ready)
		for _, source := range []string{"ps -L 1", "top -H -n 1", "sched stat 11", "sched queue", "sched why 10"} {
			if got := r.must(source); !strings.Contains(got, shown) || strings.Contains(got, "\x1b") {
				r.Errorf("%s printed\n%s", source, got)
			}
		}
		equal(r, "programs", r.must("ps -o name -p 11 1"), "NAME\nserver\n")
		equal(r, "both names", r.must("ps -L -o name,thread,go -p 11 1"), "NAME    THREAD        GO\nserver  -             -\nserver  "+shown+"  go1.26.8\n")
		equal(r, "JSON", r.values("sched stat -json 11", "name", "thread", "go"), `"server" "a \"\u003cb\u003e\n\u001b[2J\ufffd" "go1.26.8"`)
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
