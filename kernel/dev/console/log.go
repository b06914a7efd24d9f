package console

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/screen/painter"
)

// forKernel implements kernel.Console, through which the kernel logs and panics, and
// kernel.InterruptHandler.
type forKernel struct{}

func (*forKernel) Log(stream abi.Stream, line kernel.Line) {
	text := line.Text[:line.Len]
	console.lock.Lock()
	console.log.Drop(max(len(text)-console.log.Room(), 0))
	console.log.Write(text)
	console.lock.Unlock()
	Print(stream, text)
}

func (*forKernel) Seize() {
	console.lock, console.buffered = kernel.Lock{}, false
	painter.Seize()
}

func (*forKernel) HasHost() bool { return console.framed }

func (*forKernel) Close(status uint8) {
	if console.framed {
		queue([]byte{abi.Escape, abi.FrameExit, status})
	}
	transmit()
	for console.uart != nil && !console.uart.Idle() {
	}
}

// ReadLog fills l with the next part of the log.
func ReadLog(l *abi.Log) {
	console.lock.Lock()
	defer console.lock.Unlock()
	n, next := console.log.Peek(l.Text[:], l.Offset)
	l.Len, l.Offset = uint32(n), next
}
