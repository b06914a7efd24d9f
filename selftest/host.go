package selftest

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// A virtual CPU is a thread of the host's, and runs when the host lets it. This
// file finds out when it has not, so that the kernel is not blamed.

const (
	watchTime = 100 * time.Millisecond
	leastGap  = 500 * time.Microsecond // no interrupt takes so long
)

// timeLost spins, and returns the percentage of the time that its CPU stood still.
func timeLost() int {
	var lost time.Duration
	start := kernel.Now()
	last := start
	for last.Since(start) < watchTime {
		now := kernel.Now()
		if gap := now.Since(last); gap > leastGap {
			lost += gap
		}
		last = now
	}
	return int(100 * lost / last.Since(start))
}

// crowded reports whether the host keeps the caller's CPU and cpu, which must be
// idle, from running at once, and by what percentage of the time.
func (t *trial) crowded(cpu abi.CPU) (lost int, crowded bool) {
	const tolerable = 10
	t.withWorkers(func(ws *workerSet) {
		ws.lost.Store(-1)
		ws.start("watcher", cpu, 0, func(w *worker) { w.set.lost.Store(int32(timeLost())) })
		lost = timeLost()
		poll(answerTimeOut, func() bool { return ws.lost.Load() >= 0 })
		lost = max(lost, int(ws.lost.Load()))
	})
	return lost, lost > tolerable
}

// A roundCounter counts the rounds in which every yielder has run: a clock that goes
// no faster than the slowest CPU.
type roundCounter struct {
	absent atomic.Uint64 // a CPUSet
	rounds int
}

func (r *roundCounter) checkIn(cpu abi.CPU) {
	if me := uint64(abi.Only(cpu)); r.absent.Load()&me != 0 {
		r.absent.And(^me)
	}
}

// advance begins another round among cpus, if the last is over.
func (r *roundCounter) advance(cpus abi.CPUSet) {
	if r.absent.CompareAndSwap(0, uint64(cpus)) {
		r.rounds++
	}
}
