//go:build linux

package proc

import (
	"time"

	"github.com/lagom-os/lagom/kernel/net"
)

// A Usage is what some threads have had of the machine.
type Usage struct {
	OnCPU                  time.Duration
	Voluntary, Involuntary uint64 // switches

	// A process's, and not counted for each thread.
	Faults     uint64
	PeakMemory uint64 // in bytes
}

func (u *Usage) add(more Usage) {
	u.OnCPU += more.OnCPU
	u.Voluntary += more.Voluntary
	u.Involuntary += more.Involuntary
	u.Faults += more.Faults
	u.PeakMemory = max(u.PeakMemory, more.PeakMemory)
}

// Usage returns t's own. Any thread may call it.
func (t *Thread) Usage() Usage {
	c := t.Status().Counters
	return Usage{OnCPU: c.OnCPU, Voluntary: c.Voluntary, Involuntary: c.Involuntary}
}

// Usage returns that of p's threads, past and present, and the time spent on its sockets. It lets go of the lock between one
// thread and the next, and so starts again if the list has changed meanwhile.
func (p *Process) Usage() Usage {
	forSockets := net.WorkFor(p.pid)
	processLock.Lock()
	defer processLock.Unlock()
	for {
		total, seen := p.exitedUsage, p.reorderings
		total.OnCPU += forSockets
		if !p.exiting {
			total.add(memoryUsage(p.space))
		}
		for t := p.threads.First(); seen == p.reorderings; {
			if t == nil {
				return total
			}
			total.add(t.Usage())
			t = t.link.Next()
			processLock.Unlock()
			processLock.Lock()
		}
	}
}

// ChildrenUsage returns that of the children that p has waited for.
func (p *Process) ChildrenUsage() Usage {
	processLock.Lock()
	defer processLock.Unlock()
	return p.childrenUsed
}
