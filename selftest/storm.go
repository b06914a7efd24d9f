package selftest

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/checks"
	"github.com/lagom-os/lagom/kernel"
)

// A tokenRing is the first workers of a set, passing a token round.
type tokenRing struct {
	size     int
	passes   atomic.Int64 // the token is with worker passes % size; -1 before the start
	timeOuts atomic.Int64
	yielders roundCounter
}

const (
	stormPasses = 3000

	// The token is lost if it stays put for stormStall while every CPU is seen to
	// run stormRounds times, or for stormPatience whatever they do.
	stormStall    = 2 * time.Second
	stormRounds   = 20
	stormPatience = 30 * time.Second
)

// stormTime returns the time in which, on a crowded host, two laps will do. The
// soak boots a kernel with checks hundreds of times, so that one has less.
func stormTime() time.Duration {
	if checks.On {
		return 500 * time.Millisecond
	}
	return 3 * time.Second
}

// testWakeStorm checks that no wake-up is lost, with each pass of the token
// going to another CPU, and racing that CPU's decisions and time-outs.
func testWakeStorm(t *trial) {
	cpus := kernel.Online().Len()
	if cpus < 2 {
		t.skipf("it needs two CPUs")
		return
	}
	t.withWorkers(func(ws *workerSet) {
		ring := &ws.ring
		ring.size = 2 * cpus
		ring.passes.Store(-1)
		for i := range ring.size {
			ws.start("storm", abi.CPU(i%cpus), 0, passToken)
		}
		for cpu := 1; cpu < cpus; cpu++ {
			ws.start("yielder", abi.CPU(cpu), 0, yield)
		}
		if !ws.incomplete {
			t.watchStorm(ws)
		}
	})
}

func (t *trial) watchStorm(ws *workerSet) {
	ring, start := &ws.ring, kernel.Now()
	ring.passes.Store(0)
	ws.all[0].wakeUp.Notify(kernel.AnyEvent)

	for passes, lastPass := 0, start; ; {
		kernel.Sleep(5 * time.Millisecond)
		now := kernel.Now()
		if seen := int(ring.passes.Load()); seen > passes {
			passes, lastPass, ring.yielders.rounds = seen, now, 0
		}
		ring.yielders.advance(kernel.Online() &^ abi.Only(kernel.BootCPU))
		quiet := now.Since(lastPass)
		// A run that is cut short must end on a pass, or it could hide a loss.
		switch {
		case passes >= stormPasses, lastPass.Since(start) > stormTime() && passes >= 2*ring.size:
			t.logf("%d passes among %d tasks on %d CPUs, racing %d time-outs", passes, ring.size, ring.size/2, int(ring.timeOuts.Load()))
			return
		case quiet > stormStall && ring.yielders.rounds > stormRounds, quiet > stormPatience:
			receiver := ws.all[passes%ring.size]
			status := receiver.Status()
			t.failf("no pass for %v after %d: %s has the token, and is %s on cpu%d",
				quiet, passes, receiver.Name().Bytes(), status.RunState.String(), status.CPU)
			return
		}
	}
}

func yield(w *worker) {
	for cpu := w.Status().CPU; !w.set.stopping.Load(); kernel.Yield() {
		w.set.ring.yielders.checkIn(cpu)
	}
}

func passToken(w *worker) {
	ws, ring := w.set, &w.set.ring
	mine := func() bool { return ring.passes.Load()%int64(ring.size) == int64(w.index) }
	choices, lap := random(1+w.index), time.Millisecond
	for {
		start := kernel.Now()
		switch choices.below(3) {
		case 0: // a time-out about when the token is due
			if w.await(start.Add(choices.below(2*lap)), mine) == kernel.TimedOut {
				ring.timeOuts.Add(1)
			}
		case 1: // one too late to cover for a lost wake-up
			w.await(start.Add(2*stormPatience), mine)
		}
		w.await(abi.Never, mine)
		if ws.stopping.Load() {
			return
		}
		lap = min(kernel.Now().Since(start), stormStall) + 1
		ring.passes.Add(1)
		ws.all[(w.index+1)%ring.size].wakeUp.Notify(kernel.AnyEvent)
	}
}
