package machine

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"runtime"
	"strings"
	"time"
)

// MaxCPUs is the most that a Case can have.
const MaxCPUs = 3

// maxSteps is far more than any schedule takes that ever ends.
const maxSteps = 20000

// run is the schedule under way.
var run struct {
	cpus    [MaxCPUs]CPU
	cpu     *CPU // whose turn it is
	now     time.Duration
	racing  bool
	jumped  bool
	threads int // in use
	locks   []lock

	depth, steps int
	left         int // of the Bound
	over         bool
	failure      error
	logging      bool
	log          []string
}

// A thread is the coroutine behind a Context. Schedules reuse them.
type thread struct {
	body    func()
	started bool
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
}

var threads []*thread

var errOver = errors.New("the schedule is over")

func newThread(body func()) int {
	if run.threads == len(threads) {
		t := new(thread)
		t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
			for t.yield = yield; ; yield(struct{}{}) {
				t.live()
			}
		})
		threads = append(threads, t)
	}
	threads[run.threads].body = body
	run.threads++
	return run.threads - 1
}

func (t *thread) live() {
	defer func() {
		if cause := recover(); !run.over {
			run.over, run.failure = true, fmt.Errorf("panic on cpu%d: %v", run.cpu.ID, cause)
		}
		t.started = false
	}()
	t.started = true
	t.body()
}

// suspend returns when from is next the Context of the CPU whose turn it is.
func suspend(from *Context) {
	threads[from.thread].yield(struct{}{})
	if run.over {
		panic(errOver)
	}
}

// finish ends the schedule. It does not return. The deferred calls that then run as each
// Context unwinds are no part of the schedule, and cannot change its verdict.
func finish(failure error) {
	if !run.over {
		run.over, run.failure = true, failure
	}
	panic(errOver)
}

// execute runs the schedule that begins with the search's path.
func execute(logging bool) {
	for i := range run.cpus {
		run.cpus[i], buffers[i] = CPU{ID: i, timer: never}, buffers[i][:0]
	}
	run.cpu, run.now, run.racing, run.jumped, run.threads, run.locks = &run.cpus[0], Epoch, false, search.Jump == 0, 0, run.locks[:0]
	run.depth, run.steps, run.left, run.over, run.failure, run.logging, run.log = 0, 0, search.Bound, false, nil, logging, nil
	search.Boot()
	for !run.over {
		threads[run.cpu.context.thread].resume()
	}
	for _, t := range threads {
		if t.started {
			t.resume()
		}
	}
}

// A move is something that can happen next.
type move struct {
	cpu   *CPU // nil for the clock's jump
	drain bool // its oldest delayed store reaches memory
}

// takeTurns lets anything else happen, and returns when the caller's CPU is to go on.
func takeTurns() {
	for c := run.cpu; ; {
		var room [2*MaxCPUs + 1]move
		moves, q := possibleMoves(room[:0]), whoIsNext
		if len(moves) == 0 {
			quiet()
			continue
		}
		if moves[0] == (move{cpu: c}) {
			q = whetherToGoOn
		}
		switch m := moves[choose(q, len(moves))]; {
		case m.cpu == nil:
			run.now, run.jumped = run.now+search.Jump, true
			if run.logging {
				run.log = append(run.log, "the clock jumps")
			}
		case m.drain:
			m.cpu.drainOne()
		case m.cpu == c:
			return
		default:
			run.cpu = m.cpu
			suspend(c.context)
			return
		}
	}
}

// possibleMoves puts the running CPU first.
func possibleMoves(moves []move) []move {
	for i := range search.CPUs {
		if c := &run.cpus[(run.cpu.ID+i)%search.CPUs]; c.canGoOn() {
			moves = append(moves, move{cpu: c})
		}
	}
	for i := range search.CPUs {
		if len(buffers[i]) > 0 {
			moves = append(moves, move{&run.cpus[i], true})
		}
	}
	if run.racing && !run.jumped {
		moves = append(moves, move{})
	}
	return moves
}

// quiet begins the race, or judges it.
func quiet() {
	if !run.racing {
		run.racing = true
		return
	}
	for _, c := range run.cpus {
		if c.wants != nil || c.watches.word != nil {
			finish(fmt.Errorf("cpu%d spins for ever", c.ID))
		}
	}
	run.over = true // so that Check's loads are no steps
	run.failure = search.Check()
	panic(errOver)
}

// step comes before anything that a CPU does. It is visible if another could tell when.
func step(visible bool) {
	if run.over {
		panic(errOver) // a deferred call, made as a Context of a finished schedule unwinds
	}
	run.steps++
	if run.steps > maxSteps {
		finish(errors.New("the CPUs never become quiet"))
	}
	observe(0)
	for visible && run.racing || run.cpu.interrupts == On {
		takeTurns()
		if c := run.cpu; c.interrupts == Off || !c.pending() || choose(whetherToDefer, 2) == 1 {
			return
		}
		takeInterrupt()
	}
}

// observe records a value that the running code may have kept.
func observe(v uint64) {
	if c := run.cpu.context; c != nil {
		c.history = mix(c.history, v)
	}
}

// note adds a line to a failed schedule, with the functions that it came from.
func note(what string) {
	if !run.logging || !run.racing || run.over {
		return
	}
	var callers []string
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for f, more := frames.Next(); more && len(callers) < 3; f, more = frames.Next() {
		if !strings.Contains(f.Function, "/machine.") {
			callers = append(callers, strings.TrimPrefix(path.Ext(f.Function), "."))
		}
	}
	run.log = append(run.log, fmt.Sprintf("cpu%d %-8s %-54s %s", run.cpu.ID, run.cpu.context.name, what, strings.Join(callers, " < ")))
}

// Keep says that the caller has copied these from memory that is not atomic.
func Keep(values ...bool) {
	for _, v := range values {
		observe(0)
		if v {
			observe(1)
		}
	}
}

// Fail ends the schedule.
func Fail(why error) { finish(why) }
