package main

// What arguments are drawn from. Most are plausible, so that calls get past their
// checks; play and mutate then spoil some with wild ones.

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

const userTop, directMap = 1 << 47, 0xffff800000000000

// wild returns a value of any kind, often one at an edge.
func (m *monkey) wild() uintptr {
	nearby := m.oneOf(0, 0, 1, signed(-1), signed(-8), pageSize, signed(-pageSize))
	switch m.below(8) {
	case 0:
		return m.below(70)
	case 1:
		return -m.upTo(13)
	case 2:
		return 1<<m.below(64) + nearby
	case 3:
		return m.oneOf(0, 1<<31, 1<<32, 1<<63, userTop) + nearby
	case 4:
		return m.oneOf(directMap, layout.Base) + m.upTo(27)
	case 5:
		return m.playground() + nearby
	case 6:
		return uintptr(m.next())<<32 | m.below(16) // junk above a C int
	}
	return uintptr(m.next())
}

func (m *monkey) playground() uintptr { return playgroundAt + m.below(playgroundPages)*pageSize }

// page returns one to map, unmap or protect: seldom, one that the troop needs.
func (m *monkey) page() uintptr {
	if m.oneIn(150) {
		return m.oneOf(landmarks.text, landmarks.data, addressOf(m), addressOf(&m.state), addressOf(&m.scratch), userTop-pageSize) &^ (pageSize - 1)
	}
	return m.playground()
}

func (m *monkey) span() uintptr { return (1+m.upTo(6))*pageSize - m.oneOf(0, 0, 1, pageSize-1) }

func (m *monkey) protection() uintptr {
	return m.oneOf(m.below(8), unix.PROT_READ|unix.PROT_WRITE)
}

// length returns one for a buffer: seldom, more than a pipe holds.
func (m *monkey) length() uintptr { return m.oneOf(8, m.upTo(8), m.upTo(13), m.upTo(17)) }

// buffer returns memory to read or write, which may be missing or read-only.
func (m *monkey) buffer() uintptr {
	switch m.below(8) {
	case 0:
		return addressOf(&m.hole) - m.upTo(8)
	case 1, 2:
		return m.playground() - m.upTo(8)
	}
	return addressOf(&m.scratch[2*pageSize]) - m.upTo(8)
}

func (m *monkey) optional(address uintptr) uintptr { return m.oneOf(0, address) }

// place copies bytes to scratch, now and then so that they end at the hole or run into it.
func (m *monkey) place(b []byte) uintptr {
	size, room := uintptr(len(b)), uintptr(len(m.scratch))
	offset := m.used + m.oneOf(0, 0, 0, m.below(8))
	if m.oneIn(12) {
		offset = room - size + m.optional(m.below(size+1))
	}
	m.used = (m.used + size + 15) &^ 7
	copy(m.scratch[offset:], b)
	return addressOf(&m.scratch) + offset
}

// mutate may spoil some fields. Those that a call reads come first in a struct.
func (m *monkey) mutate(b []byte) {
	for m.oneIn(4) {
		value, width := m.wild(), m.oneOf(1, 4, 8)
		offset := m.below(min(uintptr(len(b)), 160)) &^ (width - 1)
		copy(b[offset:], bytesOf(&value)[:width])
	}
}

// in returns the address of a copy of v, which may have been mutated.
func in[T any](m *monkey, v T) uintptr {
	m.mutate(bytesOf(&v))
	return m.place(bytesOf(&v))
}

// fd returns a descriptor, which is often the one that the call is meant for.
func (m *monkey) fd(usual ...uintptr) uintptr {
	if len(usual) > 0 && !m.oneIn(3) {
		return m.oneOf(usual...)
	}
	return m.below(firstUnused + m.upTo(6))
}

func (m *monkey) stream() uintptr {
	return m.fd(pipeReader, pipeWriter, eventFile, timerFile, m.socket())
}

// spareFD is seldom one that the troop started with.
func (m *monkey) spareFD() uintptr {
	return m.oneOf(m.fd(), firstUnused+m.upTo(4), firstUnused+m.upTo(10))
}

func (m *monkey) directory() uintptr { return m.fd(signed(unix.AT_FDCWD), directory) }

var names = [...]string{"/", "/", "//", ".", "..", "../", "bin", "bin/", "monkey", "shell", "dev/null", "missing", "\xff"}

func (m *monkey) path() uintptr {
	var room [4200]byte // more than PATH_MAX
	path := room[:0]
	if !m.oneIn(3) {
		wholePaths := [...]string{self, "/bin", "/", ".", "/dev/null"}
		path = append(path, wholePaths[m.below(uintptr(len(wholePaths)))]...)
	}
	pieces := m.oneOf(0, m.below(5))
	if m.oneIn(100) {
		pieces = uintptr(len(room))
	}
	for range pieces {
		if name := names[m.below(uintptr(len(names)))]; len(path)+len(name) < len(room) {
			path = append(path, name...)
		}
	}
	return m.place(room[:len(path)+1])
}

func (m *monkey) sibling() uintptr {
	return troop.threads[m.below(uintptr(min(troop.recruited.Load(), 4)))].Load()
}

// task returns an id: its own, a sibling's, the kernel's, or one that was given out
// lately and may be dead, a spinner's or another troop's.
func (m *monkey) task() uintptr {
	return m.oneOf(0, m.sibling(), m.sibling(), m.below(8), troop.pid-16+m.below(32), troop.pid+m.below(8))
}

const (
	maxSignal     = 64
	signalSetSize = 8
)

func (m *monkey) signal() uintptr {
	if m.oneIn(8) {
		return m.oneOf(0, uintptr(unix.SIGCONT), uintptr(unix.SIGURG), uintptr(unix.SIGCHLD), uintptr(unix.SIGTSTP), uintptr(unix.SIGPROF))
	}
	return m.below(maxSignal + 2)
}

func (m *monkey) clockID() uintptr {
	const threadRunTime = 6
	return m.oneOf(m.below(4), m.below(12), ^m.sibling()<<3|threadRunTime)
}

// moment returns a time of up to 2 ms.
func (m *monkey) moment() time.Duration { return time.Duration(m.upTo(21)) }

func (m *monkey) timespec() unix.Timespec { return unix.Timespec{Nsec: int64(m.moment())} }

func (m *monkey) timeval() unix.Timeval { return unix.Timeval{Usec: m.moment().Microseconds()} }

func (m *monkey) cpus() abi.CPUSet {
	return abi.CPUSet(m.oneOf(m.below(16), 1<<m.below(4), signed(-1)))
}

func (m *monkey) cpu() abi.CPU { return abi.CPU(m.upTo(3)) }

func (m *monkey) nice() int { return int(m.below(44)) - 22 }

func (m *monkey) policy() uintptr { return m.oneOf(unix.SCHED_NORMAL, m.below(7)) }

// priority mostly suits the policy.
func (m *monkey) priority(policy uintptr) uint32 {
	if policy == unix.SCHED_FIFO || policy == unix.SCHED_RR {
		return uint32(m.below(101))
	}
	return 0
}

func (m *monkey) attributes() unix.SchedAttr {
	policy, period := m.oneOf(m.policy(), m.policy(), unix.SCHED_DEADLINE), uintptr(abi.MinPeriod)+m.upTo(25)
	deadline := period - m.optional(m.below(period))
	return unix.SchedAttr{
		Size: uint32(m.oneOf(0, 48, unsafe.Sizeof(unix.SchedAttr{}))), Policy: uint32(policy), Priority: m.priority(policy), Nice: int32(m.nice()),
		Flags:   uint64(m.optional(m.someOf(unix.SCHED_FLAG_RESET_ON_FORK, unix.SCHED_FLAG_KEEP_POLICY, unix.SCHED_FLAG_KEEP_PARAMS))),
		Runtime: uint64(m.below(deadline + 1)), Deadline: uint64(deadline), Period: uint64(period),
	}
}

// futex returns the arguments for one of a few words, which may be made to name a holder.
func (m *monkey) futex() args {
	const wait, wake, lock, unlock, tryLock, private, hasWaiters = 0, 1, 6, 7, 8, 128, 1 << 31
	word := &troop.futexes[m.below(uintptr(len(troop.futexes)))]
	if m.oneIn(6) {
		*word = uint32(m.oneOf(0, m.sibling(), m.task()) | m.optional(hasWaiters))
	}
	address := m.oneOf(addressOf(word), addressOf(word), addressOf(word), m.playground())
	operation := m.oneOf(wait, wake, lock, lock, unlock, unlock, tryLock) | m.optional(private)
	return args{address, operation, m.oneOf(uintptr(*word), m.below(3)), m.optional(in(m, m.timespec()))}
}
