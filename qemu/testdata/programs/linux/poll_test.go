package linux

import (
	"encoding/binary"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestPollAndSelectWaitForWhatIsAsked(t *testing.T) {
	r, w := rawPipe(t, 0)
	fds := []unix.PollFd{{Fd: int32(r), Events: unix.POLLIN}, {Fd: -1}, {Fd: int32(w), Events: unix.POLLIN}}
	poll := func(timeOut time.Duration) (n int, err error) {
		for err = unix.EINTR; err == unix.EINTR; {
			n, err = unix.Ppoll(fds, timespec(timeOut), nil)
		}
		return n, err
	}
	begun := time.Now()
	if n, err := poll(5 * time.Millisecond); n != 0 || err != nil || time.Since(begun) < 5*time.Millisecond {
		t.Errorf("with nothing to read: %d, %v after %v", n, err, time.Since(begun))
	}
	time.AfterFunc(5*time.Millisecond, func() { unix.Write(w, []byte{1}) })
	if n, err := poll(patience); n != 1 || fds[0].Revents != unix.POLLIN || fds[2].Revents != 0 {
		t.Errorf("with a byte: %d, %v, %v", n, err, fds)
	}
	fds[1].Fd = 999
	if n, err := poll(0); n != 2 || fds[1].Revents != unix.POLLNVAL {
		t.Errorf("with a closed descriptor: %d, %v, %v", n, err, fds)
	}

	var readers, writers unix.FdSet
	for _, set := range []*unix.FdSet{&readers, &writers} {
		set.Set(r)
		set.Set(w)
	}
	if n, err := unix.Select(max(r, w)+1, &readers, &writers, nil, nil); n != 2 || !readers.IsSet(r) || !writers.IsSet(w) || readers.IsSet(w) {
		t.Errorf("select: %d, %v", n, err)
	}
}

func TestTimerFileCountsItsExpiries(t *testing.T) {
	const interval = 2 * time.Millisecond
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, 0)
	check(t, err)
	defer unix.Close(fd)
	expiries := func() time.Duration {
		var count [8]byte
		_, err := unix.Read(fd, count[:])
		check(t, err)
		return time.Duration(binary.NativeEndian.Uint64(count[:]))
	}
	origin := read(t, unix.CLOCK_MONOTONIC)
	check(t, unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: *timespec(origin + interval), Interval: *timespec(interval)}, nil))
	var total time.Duration
	for _, pause := range []time.Duration{0, 0, 10 * interval, 0} {
		time.Sleep(pause)
		before := read(t, unix.CLOCK_MONOTONIC) - origin
		total += expiries()
		if after := read(t, unix.CLOCK_MONOTONIC) - origin; total < before/interval || total > after/interval {
			t.Errorf("%d expiries by a time between %v and %v", total, before, after)
		}
	}
	check(t, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{}, nil))
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 10); n > 0 {
		t.Error("it expires after it has been stopped")
	}
}
