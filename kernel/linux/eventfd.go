//go:build linux

package linux

import (
	"math"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An eventFile is a counter that can be waited for. Go wakes its poller with one.
type eventFile struct {
	file
	count atomic.Uint64
}

const maxEventCount = math.MaxUint64 - 1

// eventfd2(count, flags) opens a counter. EFD_SEMAPHORE is EINVAL.
func (t *thread) eventfd(a *args) (uintptr, errno) {
	flags := a.int(1)
	if flags&^(unix.EFD_CLOEXEC|unix.EFD_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	e := mem.New[eventFile](t.process.tier)
	if e == nil {
		return 0, unix.ENOMEM
	}
	e.open(e, flags|unix.O_RDWR)
	e.count.Store(uint64(uint32(a[0])))
	return t.process.files.add(&e.file, 0, flags&unix.EFD_CLOEXEC != 0)
}

func (e *eventFile) read(t *thread, b vm.Buffer) (uintptr, errno) {
	if b.Len < 8 {
		return 0, unix.EINVAL
	}
	if b.First(8).FaultIn(arch.Write) != 0 {
		return 0, unix.EFAULT
	}
	count := e.count.Swap(0)
	if count == 0 {
		return 0, unix.EAGAIN
	}
	e.notify()
	return 8, vm.Store(b.Address, &count)
}

func (e *eventFile) write(_ *thread, b vm.Buffer) (uintptr, errno) {
	var more uint64
	if b.Len != 8 {
		return 0, unix.EINVAL
	}
	if err := vm.Load(&more, b.Address); err != 0 {
		return 0, err
	}
	for {
		count := e.count.Load()
		if more > maxEventCount-count {
			return 0, unix.EINVAL // Linux would wait for a reader, after 2^64 writes
		}
		if e.count.CompareAndSwap(count, count+more) {
			e.notify()
			return 8, 0
		}
	}
}

func (e *eventFile) poll() uint32 {
	return unix.EPOLLOUT | flagIf[uint32](e.count.Load() > 0, unix.EPOLLIN)
}

func (e *eventFile) release() { mem.Delete(e) }
