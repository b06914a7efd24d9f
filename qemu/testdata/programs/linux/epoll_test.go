package linux

import (
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// Lagom wakes only a few of an epoll's waiters at once, and they wake the rest.
func TestEveryWaiterHearsOfALevelThatStays(t *testing.T) {
	const epolls, waitersEach = 3, 20
	r, w := rawPipe(t, 0)
	var waiting atomic.Int32
	for range epolls {
		epoll, err := unix.EpollCreate1(0)
		check(t, err)
		t.Cleanup(func() { unix.Close(epoll) })
		check(t, unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, r, &unix.EpollEvent{Events: unix.EPOLLIN}))
		for range waitersEach {
			go func() {
				waiting.Add(1)
				defer waiting.Add(-1)
				for err := error(unix.EINTR); err == unix.EINTR; {
					_, err = unix.EpollWait(epoll, make([]unix.EpollEvent, 1), -1)
				}
			}()
		}
	}
	eventually(t, "all to wait", func() bool { return waiting.Load() == epolls*waitersEach })
	time.Sleep(20 * time.Millisecond)
	_, err := unix.Write(w, []byte{0})
	check(t, err)
	eventually(t, "all to wake", func() bool { return waiting.Load() == 0 })
}

func TestEmptyWaitLeavesItsBufferAlone(t *testing.T) {
	cpus := twoCPUs(t)
	epoll, err := unix.EpollCreate1(0)
	check(t, err)
	t.Cleanup(func() { unix.Close(epoll) })
	events := make([]unix.EpollEvent, 1)
	var waits atomic.Int32
	repeat(t, func() { unix.EpollWait(epoll, events, 0); waits.Add(1) }, sched.CPUs{cpus[1]})
	start(t, func() {
		for stores := uint32(1); waits.Load() < 5000; stores++ {
			if got := atomic.AddUint32(&events[0].Events, 1); got != stores {
				t.Errorf("after %d additions the word is %d", stores, got)
				return
			}
		}
	}, sched.CPUs{cpus[0]}).Wait()
}
