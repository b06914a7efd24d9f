//go:build linux

package linux

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that wait for several descriptors without an epoll.

// pollFor carries out a call whose time-out is a timespec, or endless at address 0. It leaves there the time that is left.
func pollFor(t *proc.Thread, timeOutAt uintptr, round func(*vfs.Poller) (uintptr, unix.Errno)) (uintptr, unix.Errno) {
	if timeOutAt == 0 {
		return vfs.Poll(abi.Never, t.Process().Tier(), round)
	}
	timeOut, err := loadDuration(timeOutAt)
	if err != 0 {
		return 0, err
	}
	until := kernel.Now().Add(timeOut)
	found, err := vfs.Poll(until, t.Process().Tier(), round)
	left := timespecOf(until.Since(kernel.Now()))
	vm.Store(timeOutAt, &left) // as on Linux, it may be read-only
	return found, err
}

// ppoll(fds, count, timeout, mask) waits for any of some descriptors. A signal mask is EINVAL, as is an epoll.
func ppoll(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[3] != 0 {
		return 0, unix.EINVAL
	}
	return pollFor(t, a[2], func(p *vfs.Poller) (uintptr, unix.Errno) { return pollRound(t, p, a[0], uint32(a[1])) })
}

func pollRound(t *proc.Thread, p *vfs.Poller, address uintptr, count uint32) (ready uintptr, err unix.Errno) {
	if count > abi.MaxFiles {
		return 0, unix.EINVAL
	}
	for ; count > 0 && err == 0; count-- {
		var entry unix.PollFd
		if err := vm.Load(&entry, address); err != 0 {
			return 0, err
		}
		// The two ways to ask for ordinary data mean the same.
		const normalShift = 6 // from POLLIN to POLLRDNORM, and from POLLOUT to POLLWRNORM
		const plain = vfs.Readable | vfs.Writable
		asked, found := kernel.Events(uint16(entry.Events))|vfs.Failed|vfs.HungUp, kernel.Events(0)
		if f := t.Process().Files().Get(vfs.FD(entry.Fd)); f != nil {
			found, err = p.Look(f, asked|asked>>normalShift&plain)
			found = (found | found&plain<<normalShift) & asked
		} else if entry.Fd >= 0 {
			found = unix.POLLNVAL
		}
		entry.Revents = int16(found)
		ready += flagIf[uintptr](found != 0, 1)
		err = cmp.Or(err, vm.Store(address+unsafe.Offsetof(entry.Revents), &entry.Revents))
		address += unsafe.Sizeof(entry)
	}
	return ready, err
}

// A selection is the three sets of a select: to read, to write, and the exceptions, of which there are none.
type selection struct {
	count        int
	asked, ready [3]unix.FdSet
}

var selected = [...]kernel.Events{vfs.Readable | vfs.HungUp | vfs.Failed, vfs.Writable | vfs.Failed, unix.EPOLLPRI}

// pselect6(count, read, write, except, timeout, mask) does the same for sets of the first 1,024 descriptors.
func pselect(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var mask uintptr // the first word of a struct
	if a[5] != 0 && vm.Load(&mask, a[5]) != 0 {
		return 0, unix.EFAULT
	}
	if mask != 0 {
		return 0, unix.EINVAL
	}
	var s selection
	if err := s.load(a); err != 0 {
		return 0, err
	}
	found, err := pollFor(t, a[4], func(p *vfs.Poller) (uintptr, unix.Errno) { return s.round(t, p) })
	return found, s.store(a, err)
}

// part returns as much of a set as the program has given.
func (s *selection) part(set *unix.FdSet) []byte { return vm.BytesOf(set)[:(s.count+63)/64*8] }

func (s *selection) load(a *args) (err unix.Errno) {
	s.count = a.int(0)
	if s.count < 0 || s.count > 8*int(unsafe.Sizeof(unix.FdSet{})) {
		return unix.EINVAL
	}
	for i := 0; i < len(s.asked) && err == 0; i++ {
		if b := (vm.Buffer{Address: a[1+i], Len: unsafe.Sizeof(unix.FdSet{})}); b.Address != 0 {
			err = b.Take(s.part(&s.asked[i]))
		}
	}
	return err
}

// store answers the program, unless the wait has failed.
func (s *selection) store(a *args, err unix.Errno) unix.Errno {
	for i := 0; i < len(s.ready) && err == 0; i++ {
		if b := (vm.Buffer{Address: a[1+i], Len: unsafe.Sizeof(unix.FdSet{})}); b.Address != 0 {
			err = b.Put(s.part(&s.ready[i]))
		}
	}
	return err
}

func (s *selection) round(t *proc.Thread, p *vfs.Poller) (ready uintptr, err unix.Errno) {
	for fd := 0; fd < s.count && err == 0; fd++ {
		var wanted, found kernel.Events
		for i, events := range &selected {
			if s.asked[i].IsSet(fd) {
				wanted |= events
			}
		}
		if wanted == 0 {
			continue
		}
		f := t.Process().Files().Get(vfs.FD(fd))
		if f == nil {
			return 0, unix.EBADF
		}
		found, err = p.Look(f, wanted)
		for i, events := range &selected {
			if s.asked[i].IsSet(fd) && found&events != 0 {
				s.ready[i].Set(fd)
				ready++
			}
		}
	}
	return ready, err
}
