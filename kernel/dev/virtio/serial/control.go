package serial

import (
	"encoding/binary"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
)

// control is the pair of queues by which ports are announced and opened (5.3.6.2). It is used
// only to open the one port, and so is polled:
//
//	driver  deviceReady
//	device  portAdded
//	driver  portReady
//	device  portName
//	driver  portOpen
type control struct {
	in, out  virtio.Queue
	received [4][64]byte // more messages than the device sends in that exchange
	sent     [headerSize]byte
}

// A message is a port's id in 32 bits, an event and a value in 16 each, and perhaps a name.
const eventAt, valueAt, headerSize = 4, 6, 8

type event uint16

const (
	deviceReady event = 0
	portAdded   event = 1
	portReady   event = 3
	portOpen    event = 6
	portName    event = 7
)

// answerTime is only ever waited out for someone else's device. QEMU answers for lagom's during the kick.
const answerTime = 100 * time.Millisecond

func (c *control) init(d *virtio.Device) error {
	if err := c.in.Init(d, controlInQueue, len(c.received)); err != nil {
		return err
	}
	if err := c.out.Init(d, controlOutQueue, 1); err != nil {
		return err
	}
	c.in.SetInterrupts(false)
	c.out.SetInterrupts(false)
	for token := range virtio.Token(c.in.Size()) {
		c.in.Add(token, virtio.FromDevice(c.received[token][:]))
	}
	return nil
}

// openPort reports whether the port has that name, and is now open.
func (c *control) openPort(name string) bool {
	c.in.Kick()
	return c.send(deviceReady) && c.expect(portAdded, "") && c.send(portReady) && c.expect(portName, name) && c.send(portOpen)
}

// send reports whether the device took a message that says yes to an event.
func (c *control) send(e event) bool {
	binary.LittleEndian.PutUint32(c.sent[:], portID)
	binary.LittleEndian.PutUint16(c.sent[eventAt:], uint16(e))
	binary.LittleEndian.PutUint16(c.sent[valueAt:], 1)
	c.out.Add(0, virtio.ToDevice(c.sent[:]))
	c.out.Kick()
	_, ok := await(&c.out)
	return ok
}

// expect passes over other messages until one has that event, and reports whether its name is right.
func (c *control) expect(e event, name string) bool {
	for {
		used, ok := await(&c.in)
		if !ok || used.Written < headerSize {
			return false
		}
		message := c.received[used.Token][:used.Written]
		if binary.LittleEndian.Uint32(message) != portID || event(binary.LittleEndian.Uint16(message[eventAt:])) != e {
			continue
		}
		text := message[headerSize:]
		if len(text) > 0 && text[len(text)-1] == 0 { // QEMU adds it
			text = text[:len(text)-1]
		}
		return string(text) == name
	}
}

func await(q *virtio.Queue) (used virtio.Used, ok bool) {
	arch.Await(answerTime, func() bool {
		used, ok = q.Take()
		return ok
	})
	return used, ok
}
