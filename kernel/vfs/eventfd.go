//go:build linux

package vfs

import (
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// An eventFile is an eventfd: a counter that can be waited for. Go wakes its poller with one.
type eventFile struct {
	File
	count atomic.Uint64
}

var eventFiles mem.Cache[eventFile]

const (
	countSize = 8
	maxCount  = math.MaxUint64 - 1
)

// NewEventFD opens a counter. Of the flags, only O_NONBLOCK counts.
func NewEventFD(count uint32, flags int, tier mem.Tier) (*File, unix.Errno) {
	e := eventFiles.New(tier)
	if e == nil {
		return nil, unix.ENOMEM
	}
	e.init(e, flags&unix.O_NONBLOCK|unix.O_RDWR)
	e.count.Store(uint64(count))
	return &e.File, 0
}

func (e *eventFile) Read(b vm.Buffer) (uintptr, unix.Errno) {
	if b.Len < countSize {
		return 0, unix.EINVAL
	}
	if err := b.First(countSize).FaultIn(arch.Write); err != 0 {
		return 0, err
	}
	count := e.count.Swap(0)
	if count == 0 {
		return 0, unix.EAGAIN
	}
	e.queue.Notify(Writable)
	return countSize, vm.Store(b.Address, &count)
}

func (e *eventFile) Write(b vm.Buffer) (uintptr, unix.Errno) {
	var more uint64
	if b.Len != countSize {
		return 0, unix.EINVAL
	}
	if err := vm.Load(&more, b.Address); err != 0 {
		return 0, err
	}
	for {
		count := e.count.Load()
		if more > maxCount-count {
			return 0, unix.EINVAL // Linux would wait for a reader, after 2^64 writes
		}
		if e.count.CompareAndSwap(count, count+more) {
			e.queue.Notify(Readable)
			return countSize, 0
		}
	}
}

func (e *eventFile) Poll() kernel.Events { return Writable | eventsIf(e.count.Load() > 0, Readable) }
func (e *eventFile) Memory() uint64      { return uint64(unsafe.Sizeof(*e)) }
func (e *eventFile) Release()            { eventFiles.Delete(e) }
