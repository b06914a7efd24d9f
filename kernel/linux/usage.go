//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/vm"
)

// A usage is what some threads have had of the CPUs.
type usage struct {
	onCPU                  time.Duration
	voluntary, involuntary uint64
}

func (u *usage) add(t *thread) {
	c := t.Status().Counters
	u.include(usage{c.OnCPU, c.Voluntary, c.Involuntary})
}

func (u *usage) include(more usage) {
	*u = usage{u.onCPU + more.onCPU, u.voluntary + more.voluntary, u.involuntary + more.involuntary}
}

func (u usage) rusage() unix.Rusage {
	return unix.Rusage{Utime: timevalOf(u.onCPU), Nvcsw: int64(u.voluntary), Nivcsw: int64(u.involuntary)}
}

// used lets go of the lock between one thread and the next, and so starts again
// if one has left meanwhile.
func (p *process) used() usage {
	processLock.Lock()
	defer processLock.Unlock()
	for {
		total, seen := p.retired, p.reshuffles
		for t := p.threads.First(); seen == p.reshuffles; {
			total.add(t)
			if t = t.link.Next(); t == nil {
				return total
			}
			processLock.Unlock()
			processLock.Lock()
		}
	}
}

// getrusage(who, usage) reads the CPU time and switches of the thread, the
// program or its children. All time counts as the user's, and the rest is 0.
func (t *thread) getrusage(a *args) (uintptr, errno) {
	var u usage
	switch a.int(0) {
	case unix.RUSAGE_THREAD:
		u.add(t)
	case unix.RUSAGE_SELF:
		u = t.process.used()
	case unix.RUSAGE_CHILDREN:
		processLock.Lock()
		u = t.process.childrenUsed
		processLock.Unlock()
	default:
		return 0, unix.EINVAL
	}
	report := u.rusage()
	return 0, vm.Store(a[1], &report)
}
