//go:build linux

package proc

import "time"

// A Usage is what some threads have had of the CPUs.
type Usage struct {
	OnCPU                  time.Duration
	Voluntary, Involuntary uint64 // switches
}

func (u *Usage) add(more Usage) {
	*u = Usage{u.OnCPU + more.OnCPU, u.Voluntary + more.Voluntary, u.Involuntary + more.Involuntary}
}

// Usage returns t's own. Any thread may call it.
func (t *Thread) Usage() Usage {
	c := t.Status().Counters
	return Usage{c.OnCPU, c.Voluntary, c.Involuntary}
}

// Usage returns that of p's threads, past and present. It lets go of the lock between one
// thread and the next, and so starts again if the list has changed meanwhile.
func (p *Process) Usage() Usage {
	processLock.Lock()
	defer processLock.Unlock()
	for {
		total, seen := p.exitedUsage, p.reorderings
		for t := p.threads.First(); seen == p.reorderings; {
			total.add(t.Usage())
			t = t.link.Next()
			if t == nil {
				return total
			}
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
