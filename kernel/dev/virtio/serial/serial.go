// Package serial drives one named port of a virtio console (section 5.3 of the virtio
// specification): a stream of bytes each way, between the machine and its host.
//
// The device's port 0 would need no handshake, but QEMU drops its output when
// the host reads slowly. A named port makes the sender wait instead.
package serial

import (
	"errors"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
)

// A Port is port 1 of a device that has no other. Its user's lock guards it.
type Port struct {
	device  *virtio.Device
	control control
	out     virtio.Queue

	// Each buffer is lent to the device, with its index as the token, unless it is being read.
	in      virtio.Queue
	buffers [inputBuffers][inputSize]byte
	reading virtio.Token
	unread  []byte // the rest of that buffer
}

const (
	multiport         virtio.Features = 1 << 1
	configPortCount                   = 4 // its offset
	portID, portCount                 = 1, 2

	// Each port has two queues, and the control queues come after those of port 0.
	controlInQueue, controlOutQueue, inQueue, outQueue = 2, 3, 4, 5

	outputPieces = 2
	inputBuffers = 16
	inputSize    = 4096 // QEMU passes on no more at once
)

var errSmallQueue = errors.New("the virtio console's queue has only one descriptor")

// Open makes p the port with that name, and reports whether d has it. It is for the
// boot only. handler is called for the first input, and as Receive and InterruptWhenSent ask.
func (p *Port) Open(d *virtio.Device, name string, handler kernel.InterruptHandler) (found bool, err error) {
	features, err := d.Negotiate(multiport)
	if err != nil || features != multiport {
		return false, err
	}
	if ports, err := d.Config32(configPortCount); ports != portCount {
		return false, err
	}
	p.device = d
	if err := p.start(handler); err != nil || !p.control.openPort(name) {
		p.Close()
		return false, err
	}
	p.in.Kick()
	return true, nil
}

func (p *Port) start(handler kernel.InterruptHandler) error {
	if err := p.control.init(p.device); err != nil {
		return err
	}
	if err := p.in.Init(p.device, inQueue, inputBuffers); err != nil {
		return err
	}
	if err := p.out.Init(p.device, outQueue, outputPieces); err != nil {
		return err
	}
	if p.out.Size() < outputPieces {
		return errSmallQueue
	}
	p.out.SetInterrupts(false)
	for token := range virtio.Token(p.in.Size()) {
		p.in.Add(token, virtio.FromDevice(p.buffers[token][:]))
	}
	return p.device.Start(handler)
}

// Close stops the device, which then sends no more of what it was given.
func (p *Port) Close() {
	_ = p.device.Reset() // there is no other way to stop one that refuses
}

// Err returns how the device broke the protocol, if it has. Nothing moves after that.
func (p *Port) Err() error {
	if err := p.out.Err(); err != nil {
		return err
	}
	return p.in.Err()
}

// Send begins to send two pieces, of which the second may be empty.
// They must be left alone, and no more be sent, until Sent.
func (p *Port) Send(first, second []byte) {
	p.out.Add(0, virtio.ToDevice(first), virtio.ToDevice(second))
	p.out.Kick()
}

// Sent reports whether the host has all that Send was given.
func (p *Port) Sent() bool {
	p.out.Take()
	return p.out.Room() == p.out.Size()
}

// InterruptWhenSent says whether the end of a Send is to interrupt. At first it does not.
// The end may just have come, so a caller that turns this on then asks Sent.
func (p *Port) InterruptWhenSent(on bool) { p.out.SetInterrupts(on) }

// Receive moves waiting input to b. It returns how much, and whether more is waiting.
// If none is, the next input will interrupt.
func (p *Port) Receive(b []byte) (n int, more bool) {
	for p.findInput() && n < len(b) {
		copied := copy(b[n:], p.unread)
		n, p.unread = n+copied, p.unread[copied:]
		if len(p.unread) == 0 {
			p.lendAgain()
		}
	}
	return n, len(p.unread) > 0
}

// NoteInput is for the interrupt handler, which must wake the readers if it reports that input
// is waiting. There are then no interrupts for more until Receive has run out.
func (p *Port) NoteInput() (waiting bool) {
	waiting = p.findInput()
	p.in.SetInterrupts(!waiting)
	return waiting
}

// findInput reports whether something is unread, after taking the next buffer if need be.
// A kick is dear, so the device hears of the emptied buffers only when the input runs out.
func (p *Port) findInput() bool {
	for len(p.unread) == 0 {
		used, ok := p.in.Take()
		if !ok {
			p.in.Kick()
			p.in.SetInterrupts(true)
			used, ok = p.in.Take()
		}
		if !ok {
			return false
		}
		p.reading, p.unread = used.Token, p.buffers[used.Token][:used.Written]
		if used.Written == 0 {
			p.lendAgain()
		}
	}
	return true
}

func (p *Port) lendAgain() { p.in.Add(p.reading, virtio.FromDevice(p.buffers[p.reading][:])) }
