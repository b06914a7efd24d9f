//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// timerfd_create(clock, flags) opens a timer on a clock of real time.
func timerfdCreate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	origin, ok := atBoot(a.int(0))
	if !ok || a.int(1)&^(unix.TFD_CLOEXEC|unix.TFD_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	f, err := vfs.NewTimerFile(origin, a.int(1), t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return install(t, f, 0, a.int(1)&unix.TFD_CLOEXEC != 0)
}

// withTimerFile calls use with a timer, having stored its setting unless that address is 0.
func withTimerFile(t *proc.Thread, fd vfs.FD, settingAt uintptr, use func(*vfs.TimerFile)) (uintptr, unix.Errno) {
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) {
		timer := f.Timer()
		if timer == nil {
			return 0, unix.EINVAL
		}
		left, interval := timer.Setting()
		err := vm.StoreOptional(settingAt, &unix.ItimerSpec{Interval: timespecOf(interval), Value: timespecOf(left)})
		if err == 0 {
			use(timer)
		}
		return 0, err
	})
}

// timerfd_settime(fd, flags, new, old) starts or stops it.
func timerfdSettime(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var spec unix.ItimerSpec
	if err := vm.Load(&spec, a[2]); err != 0 {
		return 0, err
	}
	setting, err := settingOf(spec)
	if err != 0 || a.int(1)&^(unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET) != 0 { // nothing sets the clock
		return 0, unix.EINVAL
	}
	return withTimerFile(t, a.fd(0), a[3], func(timer *vfs.TimerFile) {
		due := kernel.Now().Add(setting.First)
		if setting.First == 0 {
			due = abi.Never
		} else if a.int(1)&unix.TFD_TIMER_ABSTIME != 0 {
			due = abi.Time(max(setting.First-timer.Origin, time.Nanosecond))
		}
		timer.Set(due, setting.Interval)
	})
}

// timerfd_gettime(fd, setting) reads how long it has left.
func timerfdGettime(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[1] == 0 {
		return 0, unix.EFAULT
	}
	return withTimerFile(t, a.fd(0), a[1], func(*vfs.TimerFile) {})
}
