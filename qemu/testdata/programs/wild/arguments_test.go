package wild

import (
	"math"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

const pageSize = 4096

// An arg is a good value for an argument, and values that must be refused.
type arg struct {
	good  uintptr
	wild  []uintptr
	loose bool // a wild value may also be ignored or cut down, as on Linux
}

func loose(a arg) arg {
	a.loose = true
	return a
}

// word is a C int: flags, a command, a descriptor or an id.
func word(v int) arg {
	return arg{good: uintptr(v), wild: []uintptr{math.MaxInt32, 1 << 30, 1 << 31, 0xdeadbeef}}
}

func length(v int) arg {
	return arg{good: uintptr(v), wild: []uintptr{1 << 47, 1 << 63, math.MaxUint64 - pageSize + 1, math.MaxUint64}}
}

// Addresses that no program may use, and one that is only unmapped.
var (
	foreign  = []uintptr{1 << 47, 1 << 63, 0xffff800000000000, layout.Base + layout.TextOffset, math.MaxUint64 - pageSize + 1}
	unmapped = uintptr(0x7000_0000_0000)
)

// A scene owns what a call's good arguments refer to, until the test ends.
type scene struct{ *testing.T }

func (s scene) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// page maps data at the end of a page, before one that is out of bounds.
func (s scene) page(data []byte, protection int) uintptr {
	pages, err := unix.Mmap(-1, 0, 2*pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	s.check(err)
	s.Cleanup(func() { unix.Munmap(pages) })
	copy(pages[pageSize-len(data):], data)
	s.check(unix.Mprotect(pages[:pageSize], protection))
	s.check(unix.Mprotect(pages[pageSize:], unix.PROT_NONE))
	return uintptr(unsafe.Pointer(&pages[pageSize-len(data)]))
}

// in points to data that the kernel reads.
func (s scene) in(data []byte) arg {
	good := s.page(data, unix.PROT_READ|unix.PROT_WRITE)
	end, cutShort := good+uintptr(len(data)), s.page(data[:len(data)-1], unix.PROT_READ|unix.PROT_WRITE)
	return arg{good: good, wild: append([]uintptr{8, unmapped, end, cutShort, math.MaxUint64}, foreign...)}
}

// inOut points to data that the kernel writes, and may read.
func (s scene) inOut(data []byte) arg {
	a := s.in(data)
	a.wild = append(a.wild, s.page(data, unix.PROT_READ))
	return a
}

func (s scene) out(size uintptr) arg { return s.inOut(make([]byte, size)) }

func (s scene) path(name string) arg { return s.in(append([]byte(name), 0)) }

// mapping is the address of a page that a call may change.
func (s scene) mapping() arg {
	good := s.page(make([]byte, pageSize), unix.PROT_READ)
	return arg{good: good, wild: append([]uintptr{good + 1}, foreign...)}
}

func bytesOf[T any](v T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v)) }

func (s scene) descriptor(fd int, err error) arg {
	s.check(err)
	s.Cleanup(func() { unix.Close(fd) })
	a := word(fd)
	a.wild = append(a.wild, abi.MaxFiles, math.MaxUint64)
	return a
}

func (s scene) open(path string) arg { return s.descriptor(unix.Open(path, unix.O_RDONLY, 0)) }

func (s scene) scratch() arg { return s.descriptor(unix.MemfdCreate("", 0)) }

func (s scene) timerFile() arg { return s.descriptor(unix.TimerfdCreate(unix.CLOCK_MONOTONIC, 0)) }

// vector points to one iovec.
func (s scene) vector() arg { return s.in(bytesOf([...]uintptr{s.out(8).good, 8})) }

// counter is an eventfd that can be read and written.
func (s scene) counter() arg { return s.descriptor(unix.Eventfd(1, unix.EFD_NONBLOCK)) }

// pipe has something in it.
func (s scene) pipe() (r, w arg) {
	var fds [2]int
	s.check(unix.Pipe2(fds[:], unix.O_NONBLOCK))
	_, err := unix.Write(fds[1], make([]byte, 64))
	return s.descriptor(fds[0], err), s.descriptor(fds[1], nil)
}

// epoll has an event ready.
func (s scene) epoll() arg {
	a := s.descriptor(unix.EpollCreate1(0))
	s.check(unix.EpollCtl(int(a.good), unix.EPOLL_CTL_ADD, int(s.counter().good), &unix.EpollEvent{Events: unix.EPOLLIN}))
	return a
}

// A sigevent asks for SIGURG, which Go ignores, to be sent to one thread.
func sigevent() []byte {
	const toThread = 4
	return bytesOf([6]int32{2: int32(unix.SIGURG), 3: toThread, 4: int32(unix.Gettid())})
}

func (s scene) timer() arg {
	id := new(int32)
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_THREAD_CPUTIME_ID, s.in(sigevent()).good, uintptr(unsafe.Pointer(id)))
	if errno != 0 {
		s.Fatal(errno)
	}
	return word(int(*id))
}
