package kernel

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/ring"
)

// consoleInput is guarded by the console's lock.
type consoleInput struct {
	data     ring.Ring
	ended    bool
	escaped  bool // the last byte began a frame
	granted  int  // bytes that the host may still send
	listener *Listener
}

// A Listener hears from the console's interrupt handler.
type Listener struct {
	Input     func() // there is more input, or its end
	Interrupt func() // the host asks for the first program to be interrupted
}

// Listen sets the console's one Listener.
func Listen(l *Listener) {
	console.lock.Lock()
	console.input.listener = l
	console.lock.Unlock()
}

// receive takes a FIFO's worth from the UART. Without frames there are no
// grants, so what does not fit is left there.
func (in *consoleInput) receive() (arrived, interrupt bool) {
	for n := 0; n < 32 && (console.framed || in.data.Room() > 0); n++ {
		b, ok := arch.Serial.Receive()
		switch {
		case !ok:
			return arrived, interrupt
		case console.framed && !in.escaped && b == abi.Escape:
			in.escaped = true
			continue
		case !in.escaped || b == abi.Escape:
			in.data.Write([]byte{b})
			in.granted, arrived = max(in.granted-1, 0), true
		case b == abi.FrameEOF:
			in.ended, arrived = true, true
		case b == abi.FrameInterrupt:
			interrupt = true
		}
		in.escaped = false
	}
	return arrived, interrupt
}

// ReadConsole moves waiting input to p, which may be empty, and asks for more.
// It returns how much it moved, and whether a read would then not have to wait.
func ReadConsole(p []byte) (n int, readable bool) {
	console.lock.Lock()
	defer console.lock.Unlock()
	in := &console.input
	n = in.data.Read(p)
	for console.framed && !in.ended && in.data.Room()-in.granted >= abi.GrantSize {
		in.granted += abi.GrantSize
		queueFrame(abi.FrameGrant)
	}
	transmit()
	return n, in.data.Len() > 0 || in.ended
}
