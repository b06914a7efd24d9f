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
	if console.InputIsDevice() {
		stdin.mode = unix.S_IFCHR | 0o666
	}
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

// maxConsoleTransfer bounds one Read or Write, which holds the console's lock for only a chunk at a time.
const maxConsoleTransfer = 64 << 10

func (c *consoleFile) Read(b vm.Buffer) (total uintptr, err unix.Errno) {
	var chunk [1024]byte
	for b, readable := b.First(maxConsoleTransfer), true; b.Len > 0 && readable; {
		if err = b.First(uintptr(len(chunk))).FaultIn(arch.Write); err != 0 {
			break
		}
		var n int
		n, readable = console.Read(b.Fit(chunk[:]))
		if n == 0 && !readable {
			err = unix.EAGAIN
		}
		if n == 0 {
			break
		}
		if err = b.Put(chunk[:n]); err != 0 {
			break
		}
		total += uintptr(n)
	}
	if total > 0 {
		return total, 0
	}
	return 0, err
}

// Write waits for the line even with O_NONBLOCK, as a write to a disk would.
func (c *consoleFile) Write(b vm.Buffer) (total uintptr, err unix.Errno) {
	defer console.Transmit()
	var chunk [kernel.MaxPrint]byte
	for b = b.First(maxConsoleTransfer); b.Len > 0; {
		p := b.Fit(chunk[:])
		if err := kernel.Interruptibly(console.AwaitRoom); err != 0 {
			return total, err
		}
		if err := b.Take(p); err != 0 {
			return total, err
		}
		console.PrintPart(c.stream, p)
		total += uintptr(len(p))
	}
	return total, 0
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
