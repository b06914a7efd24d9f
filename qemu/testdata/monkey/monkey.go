package main

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/monkey/journal"
)

const pageSize = 4096

// A monkey is one thread, and all the memory that is its own.
type monkey struct {
	journal journal.Page
	_       [pageSize - unsafe.Sizeof(journal.Page{})]byte
	scratch [4 * pageSize]byte // for what arguments point to
	hole    [pageSize]byte     // unmapped

	signalStack [4 * pageSize]byte
	_           [4 * pageSize]byte // its stack, which grows down from state

	state
	_ [pageSize - unsafe.Sizeof(state{})]byte
}

type state struct {
	random
	used     uintptr // of scratch, by the call that is being drawn
	made     int
	outcomes [32]outcome
	unsent   int
}

// An outcome is what the keeper is told of a call.
type outcome struct {
	row   uint16 // in calls, from 1: a monkey may have wiped its own memory
	errno uint16
}

const (
	// Calls aim at the playground, which the monkeys themselves never touch. It lies
	// above them, so that a wild length seldom reaches them.
	monkeysAt       = 1 << 32
	playgroundAt    = 1 << 33
	playgroundPages = 64

	// toKeeper is the one descriptor that no call is given.
	toKeeper = 777

	maxMonkeys = 12
	troopCalls = 2000
)

// troop is what a program's monkeys share.
var troop struct {
	pid       uintptr
	callsLeft atomic.Int64
	recruited atomic.Uint32
	threads   [maxMonkeys]atomic.Uintptr
	futexes   [4]uint32
	port      uint16 // of its listener, as a sockaddr has it

	// Half of the calls are from a few rows that lie together, so that they race.
	favourite uintptr
}

// The descriptors that a troop starts with, after 0, 1 and 2.
const (
	pipeReader = iota + 3
	pipeWriter
	eventFile
	epollFile
	plainFile
	directory
	scratchFile
	timerFile
	listener
	client
	server
	datagrams
	pairOne
	pairTwo
	firstUnused
)

func runTroop(seed random, calls uint64) {
	troop.pid, troop.favourite = uintptr(call(unix.SYS_GETPID, args{})), uintptr(seed.next()>>1)
	troop.callsLeft.Store(int64(min(calls, troopCalls)))
	handleSignals()
	flags := seed.oneOf(0, unix.O_NONBLOCK)
	openFiles(flags)
	openSockets(&seed, flags)
	const readWrite, zeros = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED
	call(unix.SYS_MMAP, args{monkeysAt, maxMonkeys * unsafe.Sizeof(monkey{}), readWrite, zeros})
	call(unix.SYS_MMAP, args{playgroundAt, playgroundPages * pageSize, readWrite, zeros})
	first := recruit(&seed)
	for range seed.below(4) {
		trap(unix.SYS_CLONE, &args{threadFlags}, recruit(&seed))
	}
	work(first)
}

const threadFlags = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD

// An action is the struct of rt_sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

const hasRestorer = 0x04000000

// handleSignals lets a troop outlive most signals. A fault ends it without the
// kernel's message, for which the serial port is too slow.
func handleSignals() {
	for s := unix.Signal(1); s <= maxSignal; s++ {
		a := action{landmarks.onSignal, hasRestorer, landmarks.restorer, 0}
		switch s {
		case unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGTRAP:
			a.handler = landmarks.onFault
		}
		call(unix.SYS_RT_SIGACTION, args{uintptr(s), addressOf(&a), 0, signalSetSize})
	}
}

func openFiles(flags uintptr) {
	var ends [2]int32
	call(unix.SYS_DUP3, args{0, toKeeper})
	call(unix.SYS_CLOSE, args{0})
	open("/dev/null", unix.O_RDWR)
	call(unix.SYS_PIPE2, args{addressOf(&ends), flags})
	call(unix.SYS_EVENTFD2, args{0, flags})
	call(unix.SYS_EPOLL_CREATE1, args{})
	open(self, unix.O_RDONLY)
	call(unix.SYS_FCHDIR, args{uintptr(open(playroom, unix.O_RDONLY))})
	open("/dev/shm/shared", unix.O_RDWR|unix.O_CREAT)
	call(unix.SYS_TIMERFD_CREATE, args{unix.CLOCK_MONOTONIC, flags})
}

// recruit returns a monkey that has no thread yet, or nil if there are no more.
func recruit(seed *random) *monkey {
	n := uintptr(troop.recruited.Add(1) - 1)
	if n >= maxMonkeys {
		return nil
	}
	m := at[monkey](monkeysAt + n*unsafe.Sizeof(monkey{}))
	m.random = random(seed.next())
	return m
}

// work is a monkey's life. The first to find no calls left ends the program, whatever
// the others are in the middle of.
func work(m *monkey) {
	id := call(unix.SYS_GETTID, args{})
	troop.threads[(addressOf(m)-monkeysAt)/unsafe.Sizeof(*m)].Store(uintptr(id))
	m.journal.Magic, m.journal.Program, m.journal.Thread = journal.Magic, uint64(troop.pid), uint64(id)
	call(unix.SYS_MUNMAP, args{addressOf(&m.hole), pageSize})
	for troop.callsLeft.Add(-1) >= 0 {
		m.play(m.chooseRow())
	}
	m.send()
	call(unix.SYS_EXIT_GROUP, args{finished})
}

func (m *monkey) chooseRow() uintptr {
	for {
		row := m.below(uintptr(len(calls)))
		if m.oneIn(2) {
			row = (troop.favourite + m.below(8)) % uintptr(len(calls))
		}
		if m.oneIn(uintptr(calls[row].rarity)) {
			return row
		}
	}
}

// play makes one call.
func (m *monkey) play(row uintptr) {
	c := &calls[row]
	m.used = 0
	number, a := c.number, c.draw(m)
	if number == unknown {
		number = m.unknownNumber()
	}
	for m.oneIn(3) {
		a[m.below(uintptr(len(a)))] = m.wild()
	}
	spareKeeper(number, &a)

	entry := &m.journal.Entries[m.made%len(m.journal.Entries)]
	*entry = journal.Entry{Clock: clock(), Name: abi.NameOf(c.name), Number: uint64(number)}
	for i := range a {
		entry.Args[i] = uint64(a[i])
	}
	m.made++

	var result int
	switch number {
	case unix.SYS_EXIT, unix.SYS_EXIT_GROUP:
		m.note(row, 0) // it cannot fail, nor be noted afterwards
		m.send()
		call(number, a)
	case unix.SYS_RT_SIGRETURN:
		m.send()
		m.returnToMangledFrame()
	case unix.SYS_CLONE:
		result = trap(number, &a, recruit(&m.random))
	default:
		result = call(number, a)
	}
	entry.Result, entry.Returned = int64(result), true
	m.note(row, result)
}

// spareKeeper turns a call aside that would signal the keeper, change how it is
// scheduled, or garble what it is told.
func spareKeeper(number uintptr, a *args) {
	for i := range a {
		if int32(a[i]) == toKeeper {
			a[i]++
		}
	}
	switch number {
	case unix.SYS_KILL, unix.SYS_TGKILL, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETAFFINITY:
		if int32(a[0]) == keeperID {
			a[0] = troop.pid
		}
	case unix.SYS_SETPGID:
		if int32(a[1]) == keeperID {
			a[1] = 0
		}
	case unix.SYS_CLOSE_RANGE:
		a[1] = uintptr(min(uint32(a[1]), toKeeper-1))
	}
}

func (m *monkey) unknownNumber() uintptr {
	for {
		number := m.oneOf(m.below(512), m.wild())
		known := slices.Contains(olderCalls[:], number)
		for i := range calls {
			known = known || calls[i].number == number
		}
		if !known {
			return number
		}
	}
}

// returnToMangledFrame fills a signal's frame with junk. Mostly it leaves the monkey
// a way back.
func (m *monkey) returnToMangledFrame() {
	frame := at[[256]uintptr](addressOf(&m.scratch[pageSize]))
	for i := range frame {
		frame[i] = m.oneOf(0, m.wild())
	}
	address, sp, pc := addressOf(frame), &frame[frameSP], &frame[frameSP+1]
	if !m.oneIn(16) {
		frame[frameSP+2] &^= singleStep
	}
	var lost uintptr
	switch m.below(48) {
	case 0:
		sp = &lost
	case 1:
		pc = &lost
	case 2:
		address = m.wild()
	}
	sigreturn(address, sp, pc)
}

func (m *monkey) note(row uintptr, result int) {
	const maxErrno = 4095
	o := outcome{row: uint16(row + 1)}
	if -maxErrno <= result && result < 0 {
		o.errno = uint16(-result)
	}
	m.outcomes[m.unsent] = o
	if m.unsent++; m.unsent == len(m.outcomes) {
		m.send()
	}
}

// send tells the keeper. Calls whose monkey dies first are not counted.
func (m *monkey) send() {
	call(unix.SYS_WRITE, args{toKeeper, addressOf(&m.outcomes), uintptr(m.unsent) * unsafe.Sizeof(outcome{})})
	m.unsent = 0
}
