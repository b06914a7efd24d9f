//go:build linux

package vfs

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// A Poller is one call of poll or select. The caller looks at each of its files, and if
// none is ready it waits and looks again. The first round of looks joins their wait queues.
type Poller struct {
	task    *kernel.Task
	tier    mem.Tier
	joining bool
	entries *pollEntry
	stirred atomic.Bool
}

type pollEntry struct {
	file    *File
	watcher kernel.Watcher
	next    *pollEntry
}

var (
	pollers     mem.Cache[Poller]
	pollEntries mem.Cache[pollEntry]
	pollWait    = kernel.Reason{Name: "poll", State: abi.Sleeping}
)

// Poll calls round until that finds something, fails, or the time has come.
func Poll(until abi.Time, tier mem.Tier, round func(*Poller) (found uintptr, err unix.Errno)) (uintptr, unix.Errno) {
	p := pollers.New(tier)
	if p == nil {
		return 0, unix.ENOMEM
	}
	defer p.free()
	p.task, p.tier, p.joining = kernel.Current(), tier, until > kernel.Now()
	for {
		found, err := round(p)
		if found > 0 || err != 0 {
			return found, err
		}
		p.joining = false
		switch kernel.Interruptibly(func() kernel.Outcome {
			return p.task.Await(&pollWait, until, func() bool { return p.stirred.Swap(false) })
		}) {
		case unix.ETIMEDOUT:
			return 0, 0
		case kernel.ErrRestart:
			return 0, unix.EINTR
		}
	}
}

// Look returns those of the wanted events that hold for f. It takes over the caller's reference.
func (p *Poller) Look(f *File, wanted kernel.Events) (kernel.Events, unix.Errno) {
	defer f.Unref()
	if f.Epoll() != nil {
		return 0, unix.EINVAL
	}
	if p.joining {
		e := pollEntries.New(p.tier)
		if e == nil {
			return 0, unix.ENOMEM
		}
		e.file, e.next, p.entries = f.Ref(), p.entries, e
		f.queue.Watch(&e.watcher, wanted, p)
	}
	found := f.ops.Poll() & wanted
	p.joining = p.joining && found == 0
	return found, 0
}

// Notified implements kernel.Listener.
func (p *Poller) Notified() {
	p.stirred.Store(true)
	p.task.Wake()
}

func (p *Poller) free() {
	for p.entries != nil {
		e := p.entries
		p.entries = e.next
		e.file.queue.Unwatch(&e.watcher)
		e.file.Unref()
		pollEntries.Delete(e)
	}
	pollers.Delete(p)
}
