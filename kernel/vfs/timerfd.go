//go:build linux

package vfs

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A TimerFile is a timerfd. A read counts the expiries from the clock, and only then
// arms the timer for the next. So one that nobody reads causes no interrupts.
type TimerFile struct {
	File
	Origin time.Duration // what its clock read at boot

	lock     kernel.Lock
	timer    kernel.Timer
	due      abi.Time // of the first expiry that has not been read, or Never
	interval time.Duration
}

var timerFiles mem.Cache[TimerFile]

// NewTimerFile opens a timer that is not armed. Of the flags, only O_NONBLOCK counts.
func NewTimerFile(origin time.Duration, flags int, tier mem.Tier) (*File, unix.Errno) {
	t := timerFiles.New(tier)
	if t == nil {
		return nil, unix.ENOMEM
	}
	t.init(t, flags&unix.O_NONBLOCK|unix.O_RDWR)
	t.Origin, t.due = origin, abi.Never
	return &t.File, 0
}

// Timer returns the timerfd that f is, or nil.
func (f *File) Timer() *TimerFile {
	t, _ := f.ops.(*TimerFile)
	return t
}

// expiries returns how many there have been by now, and when the next is.
func expiries(due abi.Time, interval time.Duration, now abi.Time) (count uint64, next abi.Time) {
	switch {
	case now < due:
		return 0, due
	case interval == 0:
		return 1, abi.Never
	}
	late := now.Since(due)
	return uint64(late/interval) + 1, now.Add(interval - late%interval)
}

// Setting returns the time left until the next expiry, or 0 if there is none, and the interval.
func (t *TimerFile) Setting() (left, interval time.Duration) {
	t.lock.Lock()
	defer t.lock.Unlock()
	now := kernel.Now()
	if _, next := expiries(t.due, t.interval, now); next != abi.Never {
		left = next.Since(now)
	}
	return left, t.interval
}

// Set arms t for a time, which may be Never, and forgets the expiries that have not been read.
func (t *TimerFile) Set(due abi.Time, interval time.Duration) {
	t.lock.Lock()
	t.due, t.interval = due, interval
	t.timer.Arm(due, t)
	t.lock.Unlock()
}

// Expire implements kernel.Expirer.
func (t *TimerFile) Expire() { t.queue.Notify(Readable) }

// Read implements Operations.
func (t *TimerFile) Read(b vm.Buffer) (uintptr, unix.Errno) {
	if b.Len < countSize {
		return 0, unix.EINVAL
	}
	if err := b.First(countSize).FaultIn(arch.Write); err != 0 {
		return 0, err
	}
	t.lock.Lock()
	count, next := expiries(t.due, t.interval, kernel.Now())
	if count > 0 {
		t.due = next
		t.timer.Arm(next, t)
	}
	t.lock.Unlock()
	if count == 0 {
		return 0, unix.EAGAIN
	}
	return countSize, vm.Store(b.Address, &count)
}

// Write implements Operations.
func (t *TimerFile) Write(vm.Buffer) (uintptr, unix.Errno) { return 0, unix.EINVAL }

// Poll implements Operations.
func (t *TimerFile) Poll() kernel.Events {
	t.lock.Lock()
	defer t.lock.Unlock()
	return eventsIf(kernel.Now() >= t.due, Readable)
}

// Memory implements Operations.
func (t *TimerFile) Memory() uint64 { return uint64(unsafe.Sizeof(*t)) }

// Release implements Operations.
func (t *TimerFile) Release() {
	t.timer.Stop()
	timerFiles.Delete(t)
}
