//go:build linux

package linux

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The clocks and timers of CPU time.

// readCPUClock reads the caller's CPU time or its program's, or with a negative
// id, as pthread_getcpuclockid makes, that of another of its threads.
func readCPUClock(t *proc.Thread, clock int) (time.Duration, unix.Errno) {
	const idBits, threadRunTime = 3, 6
	switch {
	case clock == unix.CLOCK_THREAD_CPUTIME_ID:
		return t.Usage().OnCPU, 0
	case clock == unix.CLOCK_PROCESS_CPUTIME_ID:
		return t.Process().Usage().OnCPU, 0
	case clock >= 0 || clock&(1<<idBits-1) != threadRunTime:
		return 0, unix.EINVAL
	}
	return t.SiblingTime(abi.TaskID(^(clock >> idBits)))
}

func settingOf(spec unix.ItimerSpec) (proc.TimerSetting, unix.Errno) {
	interval, err := durationOf(spec.Interval)
	first, firstErr := durationOf(spec.Value)
	return proc.TimerSetting{Interval: interval, First: first}, cmp.Or(err, firstErr)
}

// setitimer(ITIMER_PROF, new, old) sends SIGPROF after each interval of each
// thread's CPU time. Other timers, and one that does not repeat, are EINVAL.
func setitimer(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var given unix.Itimerval
	if err := vm.Load(&given, a[1]); err != 0 {
		return 0, err
	}
	setting, err := settingOf(unix.ItimerSpec{Interval: fromTimeval(given.Interval), Value: fromTimeval(given.Value)})
	if err != 0 || a.int(0) != unix.ITIMER_PROF || setting.First != 0 && setting.Interval == 0 {
		return 0, unix.EINVAL
	}
	old := t.Process().SetProfiling(setting)
	return 0, vm.StoreOptional(a[2], &unix.Itimerval{Interval: timevalOf(old.Interval), Value: timevalOf(old.First)})
}

// timer_create(CLOCK_THREAD_CPUTIME_ID, event, id) makes the thread's one timer,
// which must signal the thread itself (SIGEV_THREAD_ID).
func timerCreate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	const toThread = 4
	var event struct {
		value                  uintptr
		signal, notify, thread int32
	}
	id := t.ID()
	switch {
	case a.int(0) != unix.CLOCK_THREAD_CPUTIME_ID || a[1] == 0:
		return 0, unix.EINVAL
	case vm.Load(&event, a[1]) != 0 || vm.Store(a[2], &id) != 0:
		return 0, unix.EFAULT
	case event.notify != toThread || event.thread != int32(id):
		return 0, unix.EINVAL
	}
	return 0, t.CreateTimer(unix.Signal(event.signal), event.value)
}

// timer_settime(id, 0, new, old) starts or stops a timer, by a relative time.
func timerSettime(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var spec unix.ItimerSpec
	if err := vm.Load(&spec, a[2]); err != 0 {
		return 0, err
	}
	setting, err := settingOf(spec)
	if err != 0 || a.int(1) != 0 {
		return 0, unix.EINVAL
	}
	old, err := t.SetTimer(a.id(0), setting)
	if err != 0 {
		return 0, err
	}
	return 0, vm.StoreOptional(a[3], &unix.ItimerSpec{Interval: timespecOf(old.Interval), Value: timespecOf(old.First)})
}

// timer_delete(id) deletes a timer.
func timerDelete(t *proc.Thread, a *args) (uintptr, unix.Errno) { return 0, t.DeleteTimer(a.id(0)) }
