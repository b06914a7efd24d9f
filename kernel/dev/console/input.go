package console

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
)

// inputState is guarded by the console's lock.
type inputState struct {
	data     ring.Ring
	ended    bool
	isDevice bool
	granted  int // bytes that the host may still send by the UART
	listener *Listener
	answer   dateAnswer

	// On the fast line: whether the host has been asked for input, how much has been read, and how much there is once it has ended.
	asked      bool
	read, size uint64

	// The frame that is arriving: its kind, and so much of its number.
	expect       expectation
	kind, digits uint8
	number       uint64
}

// An expectation says what the host's next byte is. A frame may be split between interrupts.
type expectation uint8

const (
	expectData expectation = iota
	expectKind
	expectSignal
	expectNumber
)

// A Listener hears from the console's interrupt handler.
type Listener struct {
	Input  func()               // there is more input, or its end
	Signal func(abi.HostSignal) // the host has a signal for the first program
}

// Listen sets the console's one Listener.
func Listen(l *Listener) {
	console.lock.Lock()
	console.input.listener = l
	console.lock.Unlock()
}

// SetInputIsDevice says whether the host's standard input is a character device. It is for the boot.
func SetInputIsDevice(is bool) { console.input.isDevice = is }

// InputIsDevice reports whether programs are to see the input as a character device, and not as a pipe.
func InputIsDevice() bool { return console.input.isDevice }

// hostSignals has bit n set for signal n.
type hostSignals uint32

// receive takes a FIFO's worth from the UART. Without frames there are no
// grants, so what does not fit is left there. It returns how many bytes it took.
func (in *inputState) receive() (n int, arrived bool, signals hostSignals) {
	for ; n < 32 && (console.framed || in.data.Room() > 0); n++ {
		b, ok := console.uart.Receive()
		if !ok {
			break
		}
		expected := in.expect
		in.expect = expectData
		switch {
		case expected == expectSignal:
			signals |= 1 << b
		case expected == expectNumber:
			arrived = in.addDigit(b) || arrived
		case expected == expectData && console.framed && b == abi.Escape:
			in.expect = expectKind
		case expected == expectData || b == abi.Escape:
			in.data.Write([]byte{b})
			in.granted, arrived = max(in.granted-1, 0), true
		case b == abi.FrameEOF:
			in.ended, arrived = true, true
		case b == abi.FrameSignal:
			in.expect = expectSignal
		case b == abi.FrameEOFAfter, b == abi.FrameDate:
			in.expect, in.kind, in.digits, in.number = expectNumber, b, 0, 0
		}
	}
	return n, arrived, signals
}

// addDigit takes a byte of a frame's number, and reports whether that has ended the input.
func (in *inputState) addDigit(b byte) (ended bool) {
	in.number |= uint64(b) << (8 * in.digits)
	in.digits++
	switch {
	case in.digits < abi.NumberSize:
		in.expect = expectNumber
	case in.kind == abi.FrameDate:
		in.answer = dateAnswer{time.Duration(in.number), kernel.Now()}
	default:
		in.ended, in.size = true, in.number
		return true
	}
	return false
}

// tell passes on what receive found. The console's lock is not held.
func (l *Listener) tell(arrived bool, signals hostSignals) {
	if arrived {
		l.Input()
	}
	for s := abi.HostSignal(1); signals>>s != 0; s++ { // there is no signal 0
		if signals>>s&1 != 0 {
			l.Signal(s)
		}
	}
}

// Type adds a keyboard's keys to the input, or drops them all if they do not fit. It is
// not for a Framed console, whose grants promise all of the room to the host.
func Type(keys []byte) {
	console.lock.Lock()
	in := &console.input
	if in.data.Room() >= len(keys) {
		in.data.Write(keys)
	}
	l := in.listener
	console.lock.Unlock()
	if l != nil {
		l.Input()
	}
}

// Read moves waiting input to p, which may be empty, and asks for more.
// It returns how much it moved, and whether a read would then not have to wait.
func Read(p []byte) (n int, readable bool) {
	console.lock.Lock()
	defer console.lock.Unlock()
	in := &console.input
	if fast.inUse {
		return in.readFast(p)
	}
	n = in.data.Read(p)
	for console.framed && !in.ended && in.data.Room()-in.granted >= abi.GrantSize {
		in.granted += abi.GrantSize
		queueFrame(abi.FrameGrant)
	}
	transmit()
	return n, in.data.Len() > 0 || in.ended
}

// readFast needs only one grant, since the host's input waits until the device has a buffer for it.
func (in *inputState) readFast(p []byte) (n int, readable bool) {
	if !in.asked {
		in.asked = true
		queueFrame(abi.FrameGrant)
		transmit()
	}
	n, more := fast.port.Receive(p)
	fast.check()
	in.read += uint64(n)
	return n, more || in.exhausted()
}

// exhausted reports whether all that the fast line will ever bring has been read.
func (in *inputState) exhausted() bool { return in.ended && in.read >= in.size }
