//go:build linux

// Package goruntime is all that the kernel knows of Go's runtime.
//
// That runtime is a scheduler of its own, which knows nothing of the kernel's. It rounds its
// timers up to a millisecond. While every P is busy, it looks at timers and the network only
// every 10 ms. And it has its threads wait for each other, whatever their priorities. So the
// kernel reads the runtime's variables, through a goabi.Descriptor that came with the program:
//
//	netpoll.go  wakes the runtime exactly when its next timer is due
//	wait.go     lends a waiting thread's priority to the thread that it waits for
//	sysmon.go   keeps the runtime's monitor thread asleep while the program is idle, and has it poll for neglected input
//	watch.go    has a busy goroutine preempted for one whose timer is due, or whose input has come
//	blind.go    lends by one simple rule, where the runtime cannot be read
//
// What it reads only decides when threads run, so a runtime that is damaged, or not as
// described, costs its own program time and nothing else. It writes only in preempt.go, and
// only what sysmon could have written at that instant.
//
// The system calls that the runtime waits in lead here, for every program. M, P and G are the
// runtime's words: an M is a thread, a G is a goroutine, and an M needs a P to run one.
package goruntime

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/goabi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// Options are the boot line's.
type Options struct {
	Off        bool // use no descriptor
	ReadOnly   bool // never write to a program, which rules out watch.go
	FineTimers bool // see fineStep
}

var (
	descriptors []byte
	options     Options
)

// Start gives the package the image's table of descriptors.
func Start(table []byte, o Options) { descriptors, options = table, o }

// A Runtime is the kernel's state for the runtime of one process.
type Runtime struct {
	view

	epoll      atomic.Pointer[vfs.Epoll] // the runtime's, once it has used that; it holds a reference
	worldWatch atomic.Bool               // one of the idle Ms is lending to whoever has stopped the world
	alarm      alarm

	// Sysmon's own.
	watch         watch
	prompt        bool // see choosePace
	slowUntil     abi.Time
	pollsForIdleP bool // its last look has asked for a poll, while a P was idle
}

// For returns the Runtime for a new process, or nil if its file has no descriptor.
func For(file []byte, tier mem.Tier) proc.Runtime {
	var d goabi.Descriptor
	if options.Off || !goabi.Find(descriptors, file, &d) {
		return nil
	}
	r := mem.New[Runtime](tier)
	if r == nil {
		return nil
	}
	r.view = view{d}
	r.alarm.init()
	return r
}

func runtimeOf(t *proc.Thread) *Runtime {
	r, _ := t.Process().Runtime().(*Runtime)
	return r
}

// A thread's RuntimeData is the address of its M, or 0, and this bit. It is set while the
// thread runs only in the kernel, in the course of a sleep, and so is in nobody's way.
const parked = 1

// mOf returns the M that t is, or 0.
func mOf(t *proc.Thread) m { return m(t.RuntimeData.Load() &^ parked) }

func markParked(t *proc.Thread, is bool) {
	if is {
		t.RuntimeData.Store(uintptr(mOf(t)) | parked)
	} else {
		t.RuntimeData.Store(uintptr(mOf(t)))
	}
}

// Introduce finds out which M t is. The runtime has each new thread ask for its id,
// before it does anything else, and that call leads here.
func Introduce(t *proc.Thread) {
	r := runtimeOf(t)
	if r == nil || mOf(t) != 0 {
		return
	}
	own := r.mWithG0(g(t.Context().UserFrame().Goroutine()))
	// A clone asks twice, at first with its parent's g. The first thread's M has no id yet.
	if own == 0 || r.threadOf(own) != t.ID() && t.ID() != t.Process().PID() {
		return
	}
	t.RuntimeData.Store(uintptr(own))
	if r.isSysmon(own) {
		t.SetName(abi.NameOf("sysmon"))
		r.alarm.setSysmon(t)
	}
}

// Name implements proc.Runtime.
func (r *Runtime) Name() abi.Name { return r.Descriptor.Release }

// ThreadExits implements proc.Runtime.
func (r *Runtime) ThreadExits(t *proc.Thread) {
	if r.alarm.isFor(t) {
		r.alarm.setSysmon(nil)
	}
}

// ProcessEnds implements proc.Runtime.
func (r *Runtime) ProcessEnds() {
	if e := r.epoll.Swap(nil); e != nil {
		e.Listen(nil)
		e.Unref()
	}
	r.alarm.timer.Stop()
}

// Release implements proc.Runtime.
func (r *Runtime) Release() { mem.Delete(r) }
