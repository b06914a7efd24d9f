// Package netsim runs the kernel's TCP/IP on the host, for tests. Time is simulated and chance is seeded, so a run
// can be repeated exactly.
//
//	world.go     the clock
//	machine.go   a stack, with the memory, the workers and the device that the kernel would give it
//	frame.go     addresses, and frames that a test makes or reads
//	cable.go     a link that loses, repeats, reorders and corrupts
//	host.go      connections as a program sees them, on this stack or on another
//	exchange.go  programs that send each other bytes, and check them
package netsim

import (
	"container/heap"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A World is a clock, and what is to happen when.
type World struct {
	now      abi.Time
	events   events
	serial   int
	machines []*Machine
}

// NewWorld returns one that has been up for a while.
func NewWorld() *World { return &World{now: abi.Time(time.Hour)} }

// Now returns the time.
func (w *World) Now() abi.Time { return w.now }

// After has f called later. Calls for one time are made in the order in which they were asked for.
func (w *World) After(d time.Duration, f func()) {
	w.serial++
	heap.Push(&w.events, event{w.now.Add(max(d, 0)), w.serial, f})
}

// Run lets some time pass.
func (w *World) Run(d time.Duration) { w.RunUntil(d, func() bool { return false }) }

// RunUntil stops early if a condition holds, and reports whether it does.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	end := w.now.Add(limit)
	for !done() {
		if len(w.events) == 0 || w.events[0].at > end {
			w.setClock(end)
			return false
		}
		e := heap.Pop(&w.events).(event)
		w.setClock(e.at)
		e.call()
	}
	return true
}

func (w *World) setClock(now abi.Time) {
	w.now = now
	for _, m := range w.machines {
		m.Now = now
	}
}

type event struct {
	at     abi.Time
	serial int
	call   func()
}

// events implement heap.Interface.
type events []event

func (h events) Len() int      { return len(h) }
func (h events) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *events) Push(e any)   { *h = append(*h, e.(event)) }

func (h events) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].serial < h[j].serial
}

func (h *events) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
