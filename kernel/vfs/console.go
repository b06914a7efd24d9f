//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A consoleFile is the console's input, or one of its streams of output. It is
// a plain stream of bytes: echo and line editing are the shell's.
type consoleFile struct {
	File
	stream abi.Stream
}

var (
	stdin, stdout, stderr consoleFile // the kernel keeps a reference to each
	consoleListener       console.Listener
)

// OpenConsole returns standard input, output and error for the first program. From now on the
// console's interrupt handler calls onSignal for each signal that the host has for that program.
func OpenConsole(onSignal func(abi.HostSignal)) [3]*File {
	stdout.stream, stderr.stream = abi.Stdout, abi.Stderr
	stdin.init(&stdin, unix.O_RDONLY)
	stdout.init(&stdout, unix.O_WRONLY)
	stderr.init(&stderr, unix.O_WRONLY)
	consoleListener = console.Listener{Input: notifyInput, Signal: onSignal}
	console.Listen(&consoleListener)
	console.Print(abi.Stdout, nil) // tells the host that there is a program to signal
	return [...]*File{stdin.Ref(), stdout.Ref(), stderr.Ref()}
}

func notifyInput() { stdin.queue.Notify(Readable) }

// The console's driver frames and escapes its bytes under a spin lock, so unlike a
// pipe's they pass through a small buffer.

func (c *consoleFile) Read(b vm.Buffer) (uintptr, unix.Errno) {
	var chunk [1024]byte
	b = b.First(uintptr(len(chunk)))
	if err := b.FaultIn(arch.Write); err != 0 {
		return 0, err
	}
	n, readable := console.Read(b.Fit(chunk[:]))
	if n == 0 && !readable {
		return 0, unix.EAGAIN
	}
	return uintptr(n), b.Put(chunk[:n])
}

// Write waits for the UART even with O_NONBLOCK, as a write to a disk would.
func (c *consoleFile) Write(b vm.Buffer) (uintptr, unix.Errno) {
	var chunk [kernel.MaxPrint]byte
	p := b.Fit(chunk[:])
	if err := kernel.Interruptibly(console.AwaitRoom); err != 0 {
		return 0, err
	}
	if err := b.Take(p); err != 0 {
		return 0, err
	}
	console.Print(c.stream, p)
	return uintptr(len(p)), 0
}

func (c *consoleFile) Poll() kernel.Events {
	if c != &stdin {
		return Writable
	}
	_, readable := console.Read(nil)
	return eventsIf(readable, Readable)
}

func (c *consoleFile) Memory() uint64 { return 0 }
func (c *consoleFile) Release()       { panic("the kernel's reference to the console was dropped") }
