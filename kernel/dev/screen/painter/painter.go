// Package painter repeats the console's output on a screen.
//
// Drawing takes milliseconds, so printing only leaves the text for a task to draw,
// and never waits for it: text that falls a screenful behind would scroll away in
// any case.
package painter

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/screen"
	"github.com/lagom-os/lagom/kernel/mem"
)

type painter struct {
	kernel.Task
	present bool
	started atomic.Bool
	done    kernel.WaitQueue // it has drawn some more

	lock    kernel.Lock // nothing is locked under it
	recent  ring.Ring
	printed atomic.Uint64 // how many bytes have gone into recent

	// The task's own, until the machine stops.
	screen  screen.Screen
	taken   uint64        // how many of them the screen has had
	painted atomic.Uint64 // and how many it shows
}

var (
	thePainter   painter
	recentBuffer [16 << 10]byte
)

// Use shows on a framebuffer all that is printed from here on.
func Use(pixels []byte, mode screen.Mode) {
	p := &thePainter
	p.screen.Init(pixels, mode)
	p.recent, p.present = ring.Over(recentBuffer[:]), true
}

// Present reports whether there is a screen. Add and Paint need one.
func Present() bool { return thePainter.present }

// Start starts the task that draws, if there is a screen. The task stays on the
// boot CPU, so that the others are quiet for measuring.
func Start() {
	p := &thePainter
	if !p.present {
		return
	}
	if p.Init(&kernel.Spec{Name: abi.NameOf("screen"), Body: p, Affinity: abi.Only(kernel.BootCPU), Tier: mem.Vital}) != 0 {
		kernel.Fatalf("cannot boot: there is no memory for the task that draws the screen")
	}
	p.Start()
	p.started.Store(true)
	p.Wake()
}

// Add leaves text for Wake or Paint to have drawn.
func Add(text []byte) {
	p := &thePainter
	p.lock.Lock()
	p.recent.Drop(max(len(text)-p.recent.Room(), 0))
	p.recent.Write(text)
	p.printed.Add(uint64(len(text)))
	p.lock.Unlock()
}

// Wake has the task draw what has been added, once it has started.
func Wake() {
	if thePainter.started.Load() {
		thePainter.Wake()
	}
}

// Paint draws what has been added so far. The task calls it, and so does the
// console while no task runs: as the machine starts, and once it has stopped.
func Paint() {
	p := &thePainter
	for end := p.printed.Load(); p.taken < end; {
		var text [kernel.MaxPrint]byte
		p.lock.Lock()
		n, next := p.recent.Peek(text[:], p.taken)
		p.lock.Unlock()
		p.taken = next - uint64(n)
		for _, b := range text[:n] {
			p.screen.Put(b)
			p.taken++
		}
	}
	p.screen.Paint()
	p.painted.Store(p.taken)
}

// Seize breaks the painter's lock, which a CPU that has been stopped may hold.
func Seize() { thePainter.lock = kernel.Lock{} }

// Flush sleeps until the screen shows all that has been added, or until the given time.
func Flush(reason *kernel.Reason, until abi.Time) {
	thePainter.done.Await(kernel.AnyEvent, reason, until, func() bool { return !thePainter.behind() })
}

func (p *painter) behind() bool { return p.painted.Load() < p.printed.Load() }

var paintWait = kernel.Reason{Name: "screen", State: abi.Sleeping}

// Run implements kernel.Body.
func (p *painter) Run() {
	for {
		p.Await(&paintWait, abi.Never, func() bool { return p.behind() })
		Paint()
		p.done.Notify(kernel.AnyEvent)
	}
}

// Release implements kernel.Body.
func (p *painter) Release() { panic("the screen's task has exited") }
