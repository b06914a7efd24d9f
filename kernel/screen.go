package kernel

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel/dev/screen"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A painter repeats the console's output on a screen. Drawing takes
// milliseconds, so printing only leaves the text for a task to draw, and never
// waits for it: text that falls a screenful behind would scroll away in any case.
type painter struct {
	Task
	present bool
	keep    bool // the machine stays on after the first program
	started atomic.Bool

	recent  ring.Ring     // guarded by console.lock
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

// UseScreen shows on a framebuffer all that is printed from here on. With keep,
// PowerOff leaves the machine on, since a dark screen would lose the results.
func UseScreen(pixels []byte, mode screen.Mode, keep bool) {
	p := &thePainter
	p.screen.Init(pixels, mode)
	p.recent, p.present, p.keep = ring.Over(recentBuffer[:]), true, keep
}

// StartPainter starts the task that draws the console, if it has a screen. The
// task stays on the boot CPU, so that the others are quiet for measuring.
func StartPainter() {
	p := &thePainter
	if !p.present {
		return
	}
	if p.Init(&Spec{Name: abi.NameOf("screen"), Body: p, Affinity: abi.Only(BootCPU), Claim: mem.Vital}) != 0 {
		Fatalf("cannot boot: there is no memory for the task that draws the screen")
	}
	p.Start()
	p.started.Store(true)
	p.Wake()
}

// add has text drawn. console.lock is held.
func (p *painter) add(text []byte) {
	p.recent.Drop(max(len(text)-p.recent.Room(), 0))
	p.recent.Write(text)
	p.printed.Add(uint64(len(text)))
}

// prompt follows add, once the lock is released.
func (p *painter) prompt() {
	switch {
	case !console.buffered: // no task runs: the machine is starting, or has stopped
		p.paint()
	case p.started.Load():
		p.Wake()
	}
}

func (p *painter) behind() bool { return p.painted.Load() < p.printed.Load() }

// paint draws what had been printed when it was called.
func (p *painter) paint() {
	for end := p.printed.Load(); p.taken < end; {
		var text [MaxPrint]byte
		console.lock.Lock()
		n, next := p.recent.Peek(text[:], p.taken)
		console.lock.Unlock()
		p.taken = next - uint64(n)
		for _, b := range text[:n] {
			p.screen.Put(b)
			p.taken++
		}
	}
	p.screen.Paint()
	p.painted.Store(p.taken)
}

var paintWait = Reason{"screen", abi.Sleeping}

// Run implements Body.
func (p *painter) Run() {
	for {
		p.Await(&paintWait, abi.Never, func() bool { return p.behind() })
		p.paint()
		console.sent.Signal()
	}
}

// Release implements Body.
func (p *painter) Release() { panic("the screen's task has exited") }
