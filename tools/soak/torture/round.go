//go:build linux

package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A crew is the workers of one round. They work in bouts, and after each they all
// wait for the last, with no time-out. So a lost wake-up stops the whole crew,
// and a worker that the others have starved soon has the machine to itself.
type crew struct {
	seed    uint64
	cpus    int
	end     time.Time
	workers []*worker

	arrivals  atomic.Uint32
	bouts     counter // that all have finished
	over      atomic.Bool
	finished  counter
	locks     [3]lock
	signals   counter      // that the program has received
	passerBy  atomic.Int32 // the id of the latest short-lived thread
	hasVictim atomic.Bool
}

// A worker is a goroutine with a thread to itself.
type worker struct {
	*crew
	dice
	index int
	id    atomic.Int32
	doing atomic.Pointer[string]
	done  counts

	mailbox
	memory
}

const stepsInBout, mostWorkers = 16, 13

func runRound(seed uint64, length time.Duration) {
	d := newDice(seed, 0)
	c := &crew{seed: seed, cpus: int(readSystem().CPUs)}
	c.workers = make([]*worker, 2+d.IntN(min(2*c.cpus+4, mostWorkers-1)))
	// A thread in a raw call keeps its P, and would hold up a collection.
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(2*len(c.workers) + 3)
	c.countSignals()
	for i := range c.workers {
		c.workers[i] = &worker{crew: c, dice: newDice(seed, uint64(2+i)), index: i, done: counts{}, mailbox: newMailbox(), memory: newMemory()}
	}
	for _, w := range c.workers {
		go w.work(length)
	}
	c.watch()
	total := counts{"bouts": int(c.bouts.Load() - 1)}
	for _, w := range c.workers {
		for name, n := range w.done {
			total[name] += n
		}
	}
	total.print()
}

func (c *crew) countSignals() {
	received := make(chan os.Signal, 1)
	signal.Notify(received, unix.SIGUSR1)
	go func() {
		for range received {
			c.signals.raise()
		}
	}()
}

// watch returns when the crew has finished, and fails if it stops getting on.
func (c *crew) watch() {
	blockStraySignals()
	const atOnce = 10 // it looks seldom, since its own wake-ups could cover for a lost IPI
	for naps, seen := 0, uint32(0); !c.finished.awaitBriefly(1, atOnce*patientNap); naps += atOnce {
		if bouts := c.bouts.Load(); bouts != seen {
			naps, seen = 0, bouts
		}
		if naps >= patientNaps {
			for _, w := range c.workers {
				if doing := w.doing.Load(); doing != nil {
					fmt.Fprintf(os.Stderr, "worker %d is task %d, in: %s\n", w.index, w.id.Load(), *doing)
				}
			}
			describeTasks()
			failf("no progress for %v, in bout %d of the round with seed %d", patientNaps*patientNap, seen, c.seed)
		}
	}
}

func describeTasks() {
	eachTask(func(t abi.Task) {
		fmt.Fprintf(os.Stderr, "task %d of %d: %c %s, cpu%d of %#x, %s %d, nice %d, group %d, throttled %v, boosted %v, ran %v, waited %v\n",
			t.ID, t.Program, t.State, string(t.WaitsIn.Bytes()), t.CPU, t.Affinity, abi.PolicyNames[t.Policy], t.Priority, t.Nice,
			t.Group, t.Throttled, t.Boosted, t.Counters.OnCPU, t.Counters.Waiting)
	})
}

// blockStraySignals is for a thread that sleeps in raw calls, which Go's runtime tries
// to preempt. Each signal would cover for a lost wake-up, and restart a time-out.
func blockStraySignals() {
	unwanted := uint64(1<<(unix.SIGURG-1) | 1<<(unix.SIGCHLD-1))
	_, err := call(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, uintptr(unsafe.Pointer(&unwanted)), 0, 8)
	check("blocking signals", err)
}

func (w *worker) work(length time.Duration) {
	runtime.LockOSThread()
	w.id.Store(int32(unix.Gettid()))
	blockStraySignals()
	if w.index == 0 {
		w.end = time.Now().Add(length)
	}
	w.meet(0)

	// Every worker throws these alike, so they agree on the steps that they take together.
	common := newDice(w.seed, 1)
	for bout := uint32(1); !w.over.Load(); bout++ {
		signalling := common.oneIn(4)
		w.remapNotice(bout)
		for range stepsInBout {
			if common.oneIn(3) {
				relay := &relays[common.IntN(len(relays))]
				w.begin(&relay.name)
				relay.do(w, w.workers[(w.index+1+common.IntN(len(w.workers)-1))%len(w.workers)])
			} else if act := w.chooseAct(); signalling || act.name != signalAct {
				w.begin(&act.name)
				act.do(w)
			}
		}
		w.meet(bout)
		w.readNotices(bout)
	}
	if w.arrivals.Add(1)%uint32(len(w.workers)) == 0 {
		w.finished.raise()
	}
	w.finished.await(2) // for the program's exit, which thus finds threads of every class
}

func (w *worker) begin(name *string) {
	w.doing.Store(name)
	w.done[*name]++
}

var meeting = "the wait for the others"

// meet waits until every worker has finished a bout. The last decides whether there is another.
func (w *worker) meet(bout uint32) {
	w.doing.Store(&meeting)
	if w.arrivals.Add(1)%uint32(len(w.workers)) == 0 {
		w.over.Store(bout > 0 && time.Now().After(w.end))
		w.bouts.raise()
	}
	w.bouts.await(bout + 1)
}

// An act is something that a worker does alone.
type act struct {
	name   string
	weight int
	do     func(*worker)
}

const signalAct = "signal"

var acts = []act{
	{"sleep", 60, func(w *worker) { nap(w.upTo(time.Millisecond)) }},
	{"spin", 30, (*worker).spin},
	{"yield", 60, (*worker).yield},
	{"PI lock", 60, (*worker).lockSome},
	{"affinity", 50, (*worker).setAffinity},
	{"class", 50, (*worker).setClass},
	{"nice", 20, (*worker).setNice},
	{"slice", 20, (*worker).setSlice},
	{"group move", 30, (*worker).moveToGroup},
	{"group change", 20, (*worker).changeGroup},
	{"tuning", 3, (*worker).tune},
	{"inspection", 10, (*worker).inspect},
	{"map", 20, (*worker).mapRegion},
	{"protect or discard", 10, (*worker).alterRegion},
	{signalAct, 40, (*worker).signal},
	{"file", 12, (*worker).replaceFile},
	{"connection", 12, (*worker).connectBriefly},
	{"thread", 6, (*worker).startThread},
	{"program", 1, (*worker).tormentVictim},
}

func (w *worker) chooseAct() *act {
	total := 0
	for _, a := range acts {
		total += a.weight
	}
	i := 0
	for n := w.IntN(total); n >= acts[i].weight; i++ {
		n -= acts[i].weight
	}
	return &acts[i]
}

func (w *worker) anyWorker() *worker { return w.workers[w.IntN(len(w.workers))] }

func (w *worker) spin() {
	for end := time.Now().Add(w.upTo(2 * time.Millisecond)); time.Now().Before(end); {
	}
}

func (w *worker) yield() {
	for range 1 + w.IntN(4) {
		unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}
