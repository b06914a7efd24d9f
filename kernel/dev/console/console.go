// Package console is the machine's terminal: standard input, output and error of
// the first program, and the kernel's log, all over one serial port.
//
// Output is buffered and sent by interrupt, since a line takes milliseconds on a
// real port. A slow reader delays it and never loses it. If there is a screen,
// the output is repeated there, and a keyboard adds to the input. There is no line
// discipline: echo and editing are the shell's.
//
// For a host, the streams are told apart by frames, which package abi describes. A host
// may also offer a virtio port, which is far faster than a UART: see fast.go.
package console

import (
	"bytes"
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/screen/painter"
)

// A UART is a serial port's driver. The console calls it under its own lock.
type UART interface {
	// Send queues as much of p as there is room for, and returns how much.
	Send(p []byte) int
	// Idle reports whether everything queued has been sent.
	Idle() bool
	// Receive returns the next byte of input, if there is one.
	Receive() (byte, bool)
	// Acknowledge begins each interrupt. It ends any cause that the other methods do not.
	Acknowledge()
	// InterruptOn chooses what interrupts: input, room to send, both or neither.
	InterruptOn(input, room bool)
}

// console is guarded by its lock.
var console struct {
	lock     kernel.Lock
	uart     UART // nil if the machine has none, and then output is dropped
	irq      kernel.IRQ
	line     lineState
	framed   bool
	buffered bool // interrupts are at work; until then, printing waits
	clogged  atomic.Bool

	output  ring.Ring
	encoded [2 * kernel.MaxPrint]byte // on its way to output
	batch   [32]byte                  // on its way from output to the UART; on the stack it would escape
	stream  abi.Stream                // the one that the last data belonged to
	sent    kernel.WaitQueue
	input   inputState
	log     ring.Ring

	onInput bool // the UART has been told to interrupt on input
}

// awaitsInterrupt says that output is waiting, and its line has been told to interrupt when there is
// room. It is the console's too, but stands alone so that the host can find it after a time-out.
var awaitsInterrupt bool

var (
	outputBuffer [32 << 10]byte
	inputBuffer  [4 * abi.GrantSize]byte
	logBuffer    [64 << 10]byte
)

// logRoom is the part of the output buffer that programs leave to the kernel,
// which cannot always sleep.
const logRoom = 8 << 10

// burst is the most that PrintPart holds back. That leaves room, so
// no task sleeps for output that has not been transmitted.
const burst = len(outputBuffer) / 2

var kernelsView forKernel

// Init makes this the kernel's console. Until Start, printing waits for the UART.
func Init() {
	console.output, console.input.data, console.log = ring.Over(outputBuffer[:]), ring.Over(inputBuffer[:]), ring.Over(logBuffer[:])
	console.stream = abi.KernelLog
	kernel.SetConsole(&kernelsView)
}

// Attach gives the console its UART, which has been set up with its interrupts off.
func Attach(uart UART) { console.uart = uart }

// UseFrames switches the console from plain text to frames.
func UseFrames() {
	console.lock.Lock()
	console.framed = true
	queueFrame(abi.FrameHello)
	transmit()
	console.lock.Unlock()
}

// Framed reports whether UseFrames has been called, and so whether there is a host.
func Framed() bool { return console.framed }

// Start has the UART's interrupt, on the given line, send the output and take the
// input from here on. The boot CPU must be scheduling.
func Start(line arch.Line) error {
	if console.uart != nil {
		if err := console.irq.Register(line, &kernelsView); err != nil {
			return err
		}
		console.irq.Unmask()
	}
	console.lock.Lock()
	console.buffered = true
	transmit()
	console.lock.Unlock()
	return nil
}

// Print queues p, of at most kernel.MaxPrint bytes, for output. If the buffer is full
// it spins, and so loses nothing; a caller that can sleep should AwaitRoom first.
func Print(stream abi.Stream, p []byte) { put(stream, p, false) }

// PrintPart is Print for a part of a long text. Each transfer on the fast line is an exit to the
// hypervisor, so there the part may wait for others. The caller ends the text with Transmit.
func PrintPart(stream abi.Stream, p []byte) { put(stream, p, true) }

// Transmit sees to it that all output gets sent.
func Transmit() {
	console.lock.Lock()
	transmit()
	console.lock.Unlock()
}

func put(stream abi.Stream, p []byte, mayWait bool) {
	console.lock.Lock()
	if fast.inUse && !console.buffered {
		fast.leave()
	}
	if console.framed && stream != console.stream {
		queueFrame(byte(stream))
		console.stream = stream
	}
	queue(encode(p))
	if !mayWait || !fast.inUse || console.output.Len() >= burst {
		transmit()
	}
	if painter.Present() {
		painter.Add(p)
	}
	console.lock.Unlock()
	switch {
	case !painter.Present():
	case console.buffered:
		painter.Wake()
	default:
		painter.Paint() // no task runs: the machine is starting, or has stopped
	}
}

// encode returns p as the line carries it: with each Escape doubled, or else with CR before each LF.
func encode(p []byte) []byte {
	special, prefix := byte('\n'), byte('\r')
	if console.framed {
		special, prefix = abi.Escape, abi.Escape
	}
	if bytes.IndexByte(p, special) < 0 {
		return p
	}
	n := 0
	for _, b := range p {
		if b == special {
			console.encoded[n] = prefix
			n++
		}
		console.encoded[n] = b
		n++
	}
	return console.encoded[:n]
}

// Clogged reports whether a CPU holds the console's lock while it waits for the
// reader. That may take any time, and is no stall.
func Clogged() bool { return console.clogged.Load() }

func queueFrame(kind byte) { queue([]byte{abi.Escape, kind}) }

// queue adds all of p at once, so that a panic never cuts a frame in two.
func queue(p []byte) {
	if console.output.Room() < len(p) {
		console.clogged.Store(true)
		for console.output.Room() < len(p) {
			feed()
			arch.Relax()
		}
		console.clogged.Store(false)
	}
	console.output.Write(p)
}

// feed gives the line in use what it can take now, and returns how many bytes have left the buffer.
func feed() int {
	if fast.inUse {
		return fast.feed()
	}
	return feedUART()
}

func feedUART() int {
	n, _ := console.output.Peek(console.batch[:], 0)
	n = console.uart.Send(console.batch[:n])
	console.output.Drop(n)
	return n
}

// transmit sees to it that the buffer gets sent, and that input is heard.
func transmit() {
	if console.uart == nil {
		console.output.Drop(console.output.Len())
		return
	}
	if !console.buffered {
		for console.output.Len() > 0 {
			feed()
		}
		return
	}
	if fast.inUse {
		fast.transmit()
		return
	}
	if !awaitsInterrupt && console.output.Len() > 0 {
		feedUART()
	}
	if input, room := wantedInterrupts(); input != console.onInput || room != awaitsInterrupt {
		setInterrupts(input, room)
	}
}

func wantedInterrupts() (input, room bool) {
	if console.line.fault != NoFault {
		return false, false
	}
	return console.framed || console.input.data.Room() > 0, !fast.inUse && console.output.Len() > 0
}

func setInterrupts(input, room bool) {
	console.onInput = input
	if !fast.inUse {
		awaitsInterrupt = room
	}
	console.uart.InterruptOn(input, room)
}

// HandleInterrupt implements kernel.InterruptHandler.
func (*forKernel) HandleInterrupt() { serveUART() }

// serveUART moves a FIFO's worth each way, and reports whether there may soon be more.
func serveUART() (busy bool) {
	console.lock.Lock()
	console.uart.Acknowledge()
	received, arrived, signals := console.input.receive()
	sent := 0
	if !fast.inUse {
		sent = feedUART()
	}
	if !console.line.trusted {
		console.line.judge(received > 0, sent > 0)
	}
	setInterrupts(wantedInterrupts())
	left := console.output.Len()
	console.lock.Unlock()
	tell(left, arrived, signals)
	return arrived || left > 0
}

// tell passes on what an interrupt found, and how much output it left. The console's lock is not held.
func tell(left int, arrived bool, signals hostSignals) {
	// Writers wake when there is much room, not for every few bytes.
	if left < len(outputBuffer)/4 {
		console.sent.Notify(kernel.AnyEvent)
	}
	if l := console.input.listener; l != nil {
		l.tell(arrived, signals)
	}
}

func outputWaiting() int {
	console.lock.Lock()
	defer console.lock.Unlock()
	return console.output.Len()
}

// Drain sends the output that is waiting, without the help of interrupts.
func Drain() {
	for left := outputWaiting(); left > 0; {
		console.lock.Lock()
		left = min(left, console.output.Len())
		left -= feed()
		console.lock.Unlock()
	}
}

var (
	writeWait = kernel.Reason{Name: "console", State: abi.Sleeping}
	flushWait = kernel.Reason{Name: "console", State: abi.Uninterruptible}
)

// AwaitRoom sleeps until there is room to Print.
func AwaitRoom() kernel.Outcome {
	return console.sent.Await(kernel.AnyEvent, &writeWait, abi.Never, func() bool { return outputWaiting() < len(outputBuffer)-logRoom })
}

// Flush sleeps until all output has gone, or until the given time. A
// measurement calls it first, so that neither the UART nor the screen disturbs it.
func Flush(until abi.Time) {
	console.sent.Await(kernel.AnyEvent, &flushWait, until, func() bool {
		console.lock.Lock()
		defer console.lock.Unlock()
		transmit() // no interrupt would tell of the end of what PrintPart holds back
		return console.output.Len() == 0
	})
	painter.Flush(&flushWait, until)
}
