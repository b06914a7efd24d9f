//go:build linux

package main

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// In a relay every worker wakes another, and then waits to be woken.
var relays = []struct {
	name string
	do   func(w, to *worker)
}{
	{"futex", (*worker).relayByFutex},
	{"timed futex", (*worker).relayByTimedFutex},
	{"pipe", func(w, to *worker) { w.relayBy("a pipe", to.pipe, w.pipe) }},
	{"TCP", func(w, to *worker) { w.relayBy("a TCP connection", to.tcp, w.tcp) }},
	{"UDP", func(w, to *worker) { w.relayBy("a UDP socket", to.udp, w.udp) }},
	{"Unix socket", func(w, to *worker) { w.relayBy("a Unix socket", to.local, w.local) }},
	{"channel", (*worker).relayByChannel},
}

// A mailbox is where the others reach a worker.
type mailbox struct {
	posts    counter
	expected uint32 // of those
	channel  chan struct{}

	pipe, tcp, udp, local ends
}

// ends are a descriptor to read, and one to write.
type ends [2]int

func newMailbox() mailbox {
	var pipe ends
	check("pipe", unix.Pipe2(pipe[:], unix.O_CLOEXEC))
	local, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	check("socketpair", err)
	return mailbox{pipe: pipe, tcp: connectTCP(), udp: connectUDP(), local: local, channel: make(chan struct{}, stepsInBout)}
}

func (w *worker) relayByFutex(to *worker) {
	to.posts.raise()
	w.expected++
	w.posts.await(w.expected)
}

// relayByTimedFutex has a time-out race the wake-up.
func (w *worker) relayByTimedFutex(to *worker) {
	to.posts.raise()
	w.expected++
	w.posts.awaitBriefly(w.expected, w.upTo(2*time.Millisecond))
	w.posts.await(w.expected)
}

func (w *worker) relayBy(what string, theirs, own ends) {
	var message [37]uint64 // of a length that wraps round the pipe's buffer unevenly
	transfer := func(number uintptr, fd int) {
		n, err := call(number, uintptr(fd), uintptr(unsafe.Pointer(&message)), unsafe.Sizeof(message), 0)
		check("using "+what, err)
		if n != unsafe.Sizeof(message) {
			failf("%s carried %d bytes of a message's %d", what, n, unsafe.Sizeof(message))
		}
	}
	fill(message[:], w.Uint64())
	transfer(unix.SYS_WRITE, theirs[1])
	transfer(unix.SYS_READ, own[0])
	verify("the message from "+what, message[:], message[0])
}

// relayByChannel goes through Go's scheduler, its timers and its poller.
func (w *worker) relayByChannel(to *worker) {
	to.channel <- struct{}{}
	select {
	case <-w.channel:
	case <-time.After(w.upTo(2 * time.Millisecond)):
		<-w.channel
	}
}

// A lock is a priority-inheriting futex, which is always taken through the kernel.
type lock struct {
	word    atomic.Uint32
	holders atomic.Int32
}

const lockHolderBits = 1<<30 - 1

// lockSome takes some of the locks, in order, so that chains of waiters form.
func (w *worker) lockSome() { w.lockFrom(w.IntN(len(w.locks))) }

func (w *worker) lockFrom(i int) {
	l, patience, timed, next := &w.locks[i], w.upTo(2*time.Millisecond), w.oneIn(3), w.IntN(4)
	var until *unix.Timespec
	if timed {
		until = new(unix.NsecToTimespec(time.Now().Add(patience).UnixNano()))
	}
	err := futex(&l.word, futexLock, 0, until)
	if timed && err == unix.ETIMEDOUT {
		check("FUTEX_LOCK_PI after a time-out", futex(&l.word, futexLock, 0, nil))
	} else {
		check("FUTEX_LOCK_PI", err)
	}
	if named := abi.TaskID(l.word.Load() & lockHolderBits); l.holders.Add(1) != 1 || named != abi.TaskID(w.id.Load()) {
		failf("task %d has a lock that names %d, and has %d holders", w.id.Load(), named, l.holders.Load())
	}
	switch {
	case next == 0:
		nap(patience / 4)
	case next == 1:
		w.yield()
	case i+1 < len(w.locks):
		w.lockFrom(i + 1)
	}
	l.holders.Add(-1)
	check("FUTEX_UNLOCK_PI", futex(&l.word, futexUnlock, 0, nil))
}

// signal signals a worker or the whole program, and waits until a signal has come.
func (w *worker) signal() {
	before := w.signals.Load()
	if to := w.anyWorker(); w.oneIn(3) {
		kill(abi.TaskID(unix.Getpid()), unix.SIGUSR1)
	} else {
		check("tgkill", unix.Tgkill(unix.Getpid(), int(to.id.Load()), unix.SIGUSR1))
	}
	w.signals.await(before + 1)
}
