package linux

import (
	"os"
	"os/signal"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

func notify(t *testing.T, s unix.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, s)
	t.Cleanup(func() { signal.Stop(caught) })
	return caught
}

func arrives(caught <-chan os.Signal, within time.Duration) bool {
	select {
	case <-caught:
		return true
	case <-time.After(within):
		return false
	}
}

func TestNotify(t *testing.T) {
	for _, s := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGWINCH, unix.SIGTSTP, 64} {
		caught := notify(t, s)
		check(t, unix.Kill(os.Getpid(), s))
		if !arrives(caught, patience) {
			t.Errorf("%v did not arrive", s)
		}
	}
}

func TestBlockedSignalWaitsForItsThread(t *testing.T) {
	caught := notify(t, unix.SIGUSR1)
	lockThread(t)
	var set unix.Sigset_t
	set.Val[0] = 1 << (unix.SIGUSR1 - 1)
	check(t, unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil))
	check(t, unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGUSR1))
	if arrives(caught, 50*time.Millisecond) {
		t.Error("it arrived while it was blocked")
	}
	check(t, unix.PthreadSigmask(unix.SIG_UNBLOCK, &set, nil))
	if !arrives(caught, patience) {
		t.Error("it did not arrive once it was unblocked")
	}
}

func TestHandlerRestartsOrInterruptsACall(t *testing.T) {
	const saRestart = 0x10000000
	type blockingCall func(t *testing.T) (call func() error, release func())
	reading := func(t *testing.T) (func() error, func()) {
		r, w := rawPipe(t, 0)
		return func() error { _, err := unix.Read(r, make([]byte, 1)); return err }, func() { unix.Write(w, []byte{0}) }
	}
	waiting := func(timeOut *unix.Timespec) blockingCall {
		return func(*testing.T) (func() error, func()) {
			var word uint32
			return func() error {
					if _, err := futex(&word, futexWait, 0, timeOut); err != unix.EAGAIN {
						return err
					}
					return nil
				}, func() {
					atomic.StoreUint32(&word, 1)
					futex(&word, futexWake, 1, nil)
				}
		}
	}
	sleeping := func(t *testing.T) (func() error, func()) {
		return func() error {
			var left unix.Timespec
			err := unix.Nanosleep(timespec(patience), &left)
			if d := time.Duration(left.Nano()); d < patience/2 || d > patience+time.Millisecond {
				t.Errorf("%v is left of %v", d, patience)
			}
			return err
		}, func() {}
	}
	polling := func(t *testing.T) (func() error, func()) {
		fd, err := unix.EpollCreate1(0)
		check(t, err)
		t.Cleanup(func() { unix.Close(fd) })
		return func() error { _, err := unix.EpollWait(fd, make([]unix.EpollEvent, 1), -1); return err }, func() {}
	}
	for _, test := range []struct {
		name    string
		prepare blockingCall
		flag    uintptr
		want    error
	}{
		{"read restarts", reading, saRestart, nil},
		{"read without SA_RESTART", reading, 0, unix.EINTR},
		{"futex restarts", waiting(nil), saRestart, nil},
		{"futex without SA_RESTART", waiting(nil), 0, unix.EINTR},
		{"timed futex never restarts", waiting(timespec(patience)), saRestart, unix.EINTR},
		{"nanosleep never restarts", sleeping, saRestart, unix.EINTR},
		{"epoll never restarts", polling, saRestart, unix.EINTR},
	} {
		t.Run(test.name, func(t *testing.T) {
			caught := notify(t, unix.SIGUSR1)
			editAction(t, unix.SIGUSR1, func(a *action) { a.flags = a.flags&^saRestart | test.flag })
			call, release := test.prepare(t)
			lockThread(t)
			defer pester(t, sched.ThreadID(unix.Gettid()), unix.SIGUSR1)()
			if test.want == nil {
				go func() {
					for range 10 {
						<-caught
					}
					release()
				}()
			}
			wantError(t, "the call", call(), test.want)
		})
	}
}
