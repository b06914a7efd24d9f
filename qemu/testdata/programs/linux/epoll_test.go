package linux

import (
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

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
	counter, err := unix.Eventfd(0, unix.EFD_NONBLOCK)
	check(t, err)
	t.Cleanup(func() { unix.Close(counter) })
	var waits atomic.Int32
	repeat(t, func() {
		unix.EpollWait(epoll, events, 0)
		unix.Read(counter, (*[8]byte)(unsafe.Pointer(&events[0]))[:])
		waits.Add(1)
	}, sched.CPUs{cpus[1]})
	var stores uint32
	add := func() {
		if stores++; atomic.AddUint32(&events[0].Events, 1) != stores {
			t.Errorf("one of %d additions to the word has been undone", stores)
		}
	}
	start(t, func() {
		for waits.Load() < 5000 && !t.Failed() {
			add()
		}
	}, sched.CPUs{cpus[0]}).Wait()
	// A busy host may never run the two CPUs at once. A thread that cuts in needs only one.
	start(t, func() {
		for i := 0; i < 300 && !t.Failed(); i++ {
			unix.Nanosleep(&unix.Timespec{Nsec: 200_000}, nil)
			add()
		}
	}, sched.CPUs{cpus[1]}).Wait()
}

// watchEdges returns an epoll with an edge-triggered watch of each descriptor.
func watchEdges(t *testing.T, events uint32, fds ...int) int {
	epoll, err := unix.EpollCreate1(0)
	check(t, err)
	t.Cleanup(func() { unix.Close(epoll) })
	for _, fd := range fds {
		check(t, unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events | unix.EPOLLET, Fd: int32(fd)}))
	}
	return epoll
}

// The kernel copies each event with interrupts off, where it cannot take a page fault.
func TestEventsSurviveAbsentAndForbiddenPages(t *testing.T) {
	const count, before = 100, 5 // so many fit before the end of a page
	var writers []int
	for range count {
		_, w := rawPipe(t, 0)
		writers = append(writers, w)
	}
	for _, timeOut := range []int{0, -1} {
		epoll := watchEdges(t, unix.EPOLLOUT, writers...)
		pages, err := unix.Mmap(-1, 0, 2*4096, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		check(t, err)
		defer unix.Munmap(pages)
		events := unsafe.Slice((*unix.EpollEvent)(unsafe.Pointer(&pages[4096-before*unsafe.Sizeof(unix.EpollEvent{})])), count)
		_, err = unix.EpollWait(epoll, events, timeOut)
		wantError(t, "a wait into pages that cannot be written", err, unix.EFAULT)

		check(t, unix.Mprotect(pages, readWrite))
		for found := 0; found < count; {
			n, err := unix.EpollWait(epoll, events[found:], timeOut)
			if n <= 0 {
				t.Fatalf("only %d of %d events came: %v", found, count, err)
			}
			found += n
		}
		for i, e := range events {
			if int(e.Fd) != writers[i] || e.Events != unix.EPOLLOUT {
				t.Fatalf("event %d is %+v, want EPOLLOUT for %d", i, e, writers[i])
			}
		}
	}
}

func TestReadStirsAWriterOnlyIfItMayCare(t *testing.T) {
	r, w := rawPipe(t, unix.O_NONBLOCK)
	epoll, data := watchEdges(t, unix.EPOLLOUT, w), make([]byte, 64<<10)
	for _, c := range []struct {
		name          string
		size          int
		asks, stirred bool
	}{
		{"that had room", 10, false, false},
		{"that was full", len(data), false, true},
		{"that was asked how much it holds", 10, true, true},
		{"that was asked only before an earlier read", 10, false, false},
	} {
		events := make([]unix.EpollEvent, 1)
		unix.Write(w, data[:c.size])
		unix.EpollWait(epoll, events, 0)
		if c.asks {
			unix.IoctlGetUint32(r, unix.TIOCINQ)
		}
		unix.Read(r, data)
		if n, _ := unix.EpollWait(epoll, events, 0); n == 1 != c.stirred {
			t.Errorf("the read of a pipe %s gave its writer %d events", c.name, n)
		}
	}
}
