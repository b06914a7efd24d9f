package wild

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestMain(m *testing.M) {
	var names unix.Utsname
	if unix.Uname(&names) != nil || unix.ByteSliceToString(names.Sysname[:]) != "Lagom" {
		fmt.Fprintln(os.Stderr, "these tests run only on Lagom: use lagom test")
		os.Exit(1)
	}
	m.Run()
}

func (a args) values() (values [6]uintptr) {
	for i := range a {
		values[i] = a[i].good
	}
	return values
}

func syscall(number uintptr, v [6]uintptr) unix.Errno {
	for {
		if _, _, errno := unix.Syscall6(number, v[0], v[1], v[2], v[3], v[4], v[5]); errno != unix.EINTR {
			return errno
		}
	}
}

// The wild calls come first, so that the good one also shows that they left its
// arguments usable.
func TestWildArgumentIsAnError(t *testing.T) {
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			runtime.LockOSThread() // for good, so that its timer and its nice end with it
			good := c.args(scene{t})
			for i, a := range good {
				for _, wild := range a.wild {
					values := good.values()
					values[i] = wild
					if errno := syscall(c.number, values); errno == 0 && !a.loose {
						t.Errorf("it succeeded with %#x as argument %d", wild, i)
					}
				}
			}
			if errno := syscall(c.number, good.values()); errno != c.gives {
				t.Errorf("with good arguments: got errno %d (%[1]v), want %d", errno, c.gives)
			}
		})
	}
}

// This keeps the table complete.
func TestEveryOtherCallIsUnknown(t *testing.T) {
	numbers := []uintptr{abi.Syscall + 1, 1 << 30, 1 << 32, 1 << 63, math.MaxUint64}
	for number := range uintptr(600) {
		numbers = append(numbers, number)
	}
	for _, number := range numbers {
		if slices.Contains(untried, number) || slices.ContainsFunc(calls, func(c call) bool { return c.number == number }) {
			continue
		}
		wild := foreign[0]
		if errno := syscall(number, [6]uintptr{wild, wild, wild, wild, wild, wild}); errno != unix.ENOSYS {
			t.Errorf("call %d gave %q: it needs a row in calls_test.go", number, errno)
		}
	}
}

// Every operation is given requests of its own size, full of one byte.
func TestPrivateCallSurvivesWildRequests(t *testing.T) {
	s := scene{t}
	page := s.page(make([]byte, pageSize), unix.PROT_READ|unix.PROT_WRITE)
	op := uintptr(abi.OpSystem)
	for ; syscall(abi.Syscall, [6]uintptr{op}) != unix.ENOSYS; op++ {
		size := uintptr(1)
		for size < pageSize && syscall(abi.Syscall, [6]uintptr{op, unmapped, size}) != unix.EFAULT {
			size++
		}
		for _, wild := range s.out(size).wild {
			if errno := syscall(abi.Syscall, [6]uintptr{op, wild, size}); errno != unix.EFAULT {
				t.Errorf("operation %d at %#x: got %q, want EFAULT", op, wild, errno)
			}
		}
		for _, filling := range []byte{0x7f, 0x80, 0xdf} {
			request := s.inOut(bytes.Repeat([]byte{filling}, int(size))).good
			if errno := syscall(abi.Syscall, [6]uintptr{op, request, size}); errno == unix.EFAULT {
				t.Errorf("operation %d did not get its request, full of %#x", op, filling)
			}
		}
	}
	if op <= uintptr(abi.OpSpawn) {
		t.Errorf("operation %d is unknown", op)
	}

	for _, wild := range append(foreign, unmapped, page) {
		for _, size := range []uint32{0, 64, math.MaxUint32} {
			if err := abi.Call(&abi.Spawn{Command: wild, Len: size}); err == nil {
				t.Errorf("a program started from %d bytes at %#x", size, wild)
			}
		}
	}
}

const mishapVariable = "MISHAP"

// mishaps leave a program in a state that it cannot go on from.
var mishaps = map[string]func(scene){
	"sigreturn on the kernel's stack": func(scene) { callOnStack(unix.SYS_RT_SIGRETURN, foreign[2]) },
	"sigreturn on no stack":           func(scene) { callOnStack(unix.SYS_RT_SIGRETURN, unmapped) },
	"sigreturn to the kernel":         returnToFrameOf(foreign[3]),
	"sigreturn to no address":         returnToFrameOf(foreign[1]),
	"sigreturn with every flag":       returnToFrameOf(unmapped | math.MaxUint32),
	"return to no stack":              func(scene) { callOnStack(unix.SYS_GETPID, foreign[1]) },
	"thread on no stack": func(scene) {
		syscall(unix.SYS_CLONE, [6]uintptr{threadFlags, foreign[1]})
		unix.Nanosleep(&unix.Timespec{Sec: 10}, nil)
	},
	"handler at no address": func(s scene) {
		syscall(unix.SYS_RT_SIGACTION, [6]uintptr{uintptr(unix.SIGUSR1), s.in(bytesOf([4]uintptr{foreign[1]})).good, 0, 8})
		unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGUSR1)
	},
	"signal stack in the kernel": func(s scene) {
		syscall(unix.SYS_SIGALTSTACK, [6]uintptr{s.in(bytesOf([3]uintptr{foreign[2], 0, 1 << 20})).good})
		unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGUSR1)
	},
}

// returnToFrameOf returns from a handler to a frame whose every word is the same.
func returnToFrameOf(value uintptr) func(scene) {
	return func(scene) {
		frame := slices.Repeat([]uintptr{value}, 8192)
		callOnStack(unix.SYS_RT_SIGRETURN, uintptr(unsafe.Pointer(&frame[len(frame)/2])))
		runtime.KeepAlive(frame)
	}
}

func TestWildStateEndsOnlyItsProgram(t *testing.T) {
	s := scene{t}
	if name := os.Getenv(mishapVariable); name != "" {
		runtime.LockOSThread()
		mishaps[name](s)
		return
	}
	const self = "/bin/wild.test"
	null := int32(s.descriptor(unix.Open(os.DevNull, unix.O_RDWR, 0)).good)
	for name := range mishaps {
		command := abi.Command{
			Dir: "/", Path: self, Args: []string{self, "-test.run", t.Name()},
			Env: []string{mishapVariable + "=" + name}, Affinity: abi.AnyCPU,
		}
		packed, err := command.Pack()
		s.check(err)
		child := abi.Spawn{Command: s.in(packed).good, Len: uint32(len(packed)), Files: [3]int32{null, null, null}}
		s.check(abi.Call(&child))
		var status unix.WaitStatus
		_, err = unix.Wait4(int(child.PID), &status, 0, nil)
		if err != nil || status.Signal() != unix.SIGSEGV {
			t.Errorf("%s: got status %#x (%v), want SIGSEGV", name, status, err)
		}
	}
}
