package cooperation

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// move is a read or write that keeps its P, and returns 0 if it fails.
func move(call uintptr, fd int, p []byte) int {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	if errno != 0 {
		return 0
	}
	return int(n)
}

// A fair thread keeps filling and emptying a pipe. An urgent one cuts in, half way through a
// read, and takes the rest. The pipe must then be writable, though the first has yet to say so.
func TestPreemptedReaderKeepsNoWriterWaiting(t *testing.T) {
	const size = 64 << 10
	var ends [2]int
	check(t, unix.Pipe2(ends[:], unix.O_NONBLOCK))
	epoll, err := unix.EpollCreate1(0)
	check(t, err)
	t.Cleanup(func() { unix.Close(ends[0]); unix.Close(ends[1]); unix.Close(epoll) })
	check(t, unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, ends[1], &unix.EpollEvent{Events: unix.EPOLLOUT}))
	writable := func() bool {
		var event unix.EpollEvent
		n, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&event)), 1, 0, 0, 0)
		return n == 1
	}

	var reading, done atomic.Bool
	fair, err := sched.Go(func() {
		for p := make([]byte, size); !done.Load(); {
			move(unix.SYS_WRITE, ends[1], p)
			writable() // it is not, which takes it off the ready list
			reading.Store(true)
			move(unix.SYS_READ, ends[0], p)
			reading.Store(false)
		}
	})
	check(t, err)
	defer fair.Wait()
	defer done.Store(true)

	urgent, err := sched.Go(func() {
		p := make([]byte, size)
		for cuts := 0; cuts < 10; {
			pause := unix.NsecToTimespec(int64(rand.N(5 * time.Millisecond))) // a fixed one could keep in step
			unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&pause)), 0, 0)
			if !reading.Load() {
				continue
			}
			if n := move(unix.SYS_READ, ends[0], p); 0 < n && n < size {
				cuts++
				if !writable() {
					t.Error("the empty pipe is not writable")
					return
				}
			}
		}
	}, sched.FIFO(50))
	check(t, err)
	urgent.Wait()
}
