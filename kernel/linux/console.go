//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	tty "github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A consoleFile is the console's input, or one of its streams of output. It is
// a plain stream of bytes: echo and line editing are the shell's.
type consoleFile struct {
	file
	stream abi.Stream
}

// console has the first program's descriptors 0, 1 and 2. The kernel holds them too.
var console [3]consoleFile

var consoleListener = tty.Listener{Input: notifyInput, Signal: signalFirstProgram}

func openConsole() {
	console[1].stream, console[2].stream = abi.Stdout, abi.Stderr
	console[0].open(&console[0], unix.O_RDONLY)
	console[1].open(&console[1], unix.O_WRONLY)
	console[2].open(&console[2], unix.O_WRONLY)
	tty.Listen(&consoleListener)
}

func notifyInput() { console[0].notify() }

func signalFirstProgram(s abi.HostSignal) {
	kernel.WithTask(kernel.FirstProgram, func(task *kernel.Task) {
		processLock.Lock()
		threadOf(task).process.send(nil, signal(s), signalCause{code: sentByKernel})
		processLock.Unlock()
	})
}

func (c *consoleFile) read(t *thread, b vm.Buffer) (uintptr, errno) {
	var chunk [1024]byte
	p := b.Fit(chunk[:])
	if b.First(uintptr(len(p))).FaultIn(arch.Write) != 0 {
		return 0, unix.EFAULT
	}
	n, readable := tty.Read(p)
	if n == 0 && !readable {
		return 0, unix.EAGAIN
	}
	return uintptr(n), b.Put(p[:n])
}

// write waits for the UART even with O_NONBLOCK, as a write to a disk would.
func (c *consoleFile) write(t *thread, b vm.Buffer) (uintptr, errno) {
	var chunk [kernel.MaxPrint]byte
	p := b.Fit(chunk[:])
	if err := t.await(tty.AwaitRoom); err != 0 {
		return 0, err
	}
	if err := b.Take(p); err != 0 {
		return 0, err
	}
	tty.Print(c.stream, p)
	return uintptr(len(p)), 0
}

func (c *consoleFile) poll() uint32 {
	if c.access == unix.O_WRONLY {
		return unix.EPOLLOUT
	}
	_, readable := tty.Read(nil)
	return flagIf[uint32](readable, unix.EPOLLIN)
}

func (c *consoleFile) release() { panic("the kernel's hold on the console was dropped") }

// announceProgram tells the host that there is a program to interrupt.
func announceProgram() { tty.Print(abi.Stdout, nil) }
