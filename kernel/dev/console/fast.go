package console

import (
	"encoding/binary"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
	"github.com/lagom-os/lagom/kernel/dev/virtio/serial"
)

// An emulated UART costs an exit to the hypervisor for each byte. So a host may offer a virtio
// port, the fast line, which then takes the UART's place for all output and for standard input.
// There is still one buffer and one sequence of bytes, so nothing can be reordered. The
// device reads them where they lie, and they stay in the buffer until it has finished.
//
// A panic must not depend on the device. So whatever is printed once the machine has stopped
// brings the output back to the UART, beginning with the bytes that were still in the buffer.

// fastLine is guarded by the console's lock.
type fastLine struct {
	port    serial.Port
	inUse   bool
	sending int    // how many of the buffer's oldest bytes the device has
	sent    uint64 // how many it has finished with
}

var fast fastLine

// UseFastLine moves to the host's virtio port, if there is one. It follows
// CheckLine, which needs output on the UART.
func UseFastLine() {
	if console.uart == nil {
		return
	}
	for device := range virtio.Devices(virtio.Console) {
		found, err := fast.port.Open(device, abi.FastPort, &fast)
		if err != nil {
			kernel.Logf("a virtio console stays unused: %s", err.Error())
		}
		if found {
			fast.enter()
			return
		}
	}
}

func (f *fastLine) enter() {
	console.lock.Lock()
	defer console.lock.Unlock()
	queueFrame(abi.FrameToFast)
	for console.output.Len() > 0 {
		feedUART()
	}
	setInterrupts(wantedInterrupts())
	f.inUse = true
}

// leave is for a machine that has stopped.
func (f *fastLine) leave() {
	f.inUse = false
	frame := binary.LittleEndian.AppendUint64(append(console.batch[:0], abi.Escape, abi.FrameToUART), f.sent)
	for len(frame) > 0 {
		frame = frame[console.uart.Send(frame):]
	}
	f.port.Close() // or it could go on to send a part of the buffer that has been reused
}

// feed sends until the buffer is empty or the device is busy, and returns how many bytes have gone.
// QEMU finishes during the kick, unless its reader is behind.
func (f *fastLine) feed() (gone int) {
	for console.output.Len() > 0 {
		if f.sending == 0 {
			f.sending = console.output.Len()
			f.port.Send(console.output.Oldest(f.sending))
		}
		if !f.port.Sent() {
			f.check()
			break
		}
		console.output.Drop(f.sending)
		f.sent += uint64(f.sending)
		gone += f.sending
		f.sending = 0
	}
	return gone
}

// transmit feeds the device, and asks for its interrupt if anything is left.
// Only that interrupt ends the wait, so it cannot be missed by a task that sleeps for room.
func (f *fastLine) transmit() {
	if awaitsInterrupt {
		return
	}
	f.feed()
	if console.output.Len() == 0 {
		return
	}
	f.port.InterruptWhenSent(true)
	f.feed()
	awaitsInterrupt = console.output.Len() > 0
	f.port.InterruptWhenSent(awaitsInterrupt)
}

// check stops the machine if the device has broken the protocol, since its streams are lost.
func (f *fastLine) check() {
	if err := f.port.Err(); err != nil {
		kernel.Fatalf("the standard streams have failed: %s", err.Error())
	}
}

// HandleInterrupt implements kernel.InterruptHandler.
func (f *fastLine) HandleInterrupt() {
	console.lock.Lock()
	if !f.inUse {
		console.lock.Unlock()
		return
	}
	if awaitsInterrupt {
		awaitsInterrupt = false
		f.port.InterruptWhenSent(false)
		f.transmit()
	}
	arrived := f.port.NoteInput()
	f.check()
	left := console.output.Len()
	console.lock.Unlock()
	tell(left, arrived, 0)
}
