// Package ethernet drives a virtio network device (section 5.1 of the virtio specification), with one queue each way.
package ethernet

import (
	"encoding/binary"
	"errors"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
)

// A Card is a device, and its two queues. Each chain in them is a frame, after a header. Its user's lock guards it.
type Card struct {
	Receive, Transmit virtio.Queue

	MAC          [6]byte
	MTU          int
	Checksums    bool // it can finish one
	Cuts4, Cuts6 bool // it can cut up a TCP segment of that version of IP
}

const (
	// HeaderSize is that of the header.
	HeaderSize = 12
	// QueueSize is the most descriptors in a queue.
	QueueSize = 256
	// MaxMTU is Ethernet's.
	MaxMTU = 1500

	leastMTU       = 1280 // which IPv6 needs
	leastQueueSize = 16

	featureChecksum      virtio.Features = 1 << 0
	featureGuestChecksum virtio.Features = 1 << 1
	featureMTU           virtio.Features = 1 << 3
	featureMAC           virtio.Features = 1 << 5
	featureCut4          virtio.Features = 1 << 11
	featureCut6          virtio.Features = 1 << 12

	configMAC, configMTU        = 0, 10 // offsets
	receiveQueue, transmitQueue = 0, 1
)

var (
	errNoMAC      = errors.New("the virtio network device has no Ethernet address")
	errSmallMTU   = errors.New("the virtio network device's MTU is under 1280")
	errSmallQueue = errors.New("the virtio network device's queue is too short")
)

// Open starts a device. It is for the boot only.
func (c *Card) Open(d *virtio.Device, handler kernel.InterruptHandler) error {
	features, err := d.Negotiate(featureChecksum | featureGuestChecksum | featureMTU | featureMAC | featureCut4 | featureCut6)
	if err != nil {
		return err
	}
	if err := c.configure(d, features); err != nil {
		return err
	}
	if err := c.Receive.Init(d, receiveQueue, QueueSize); err != nil {
		return err
	}
	if err := c.Transmit.Init(d, transmitQueue, QueueSize); err != nil {
		return err
	}
	if c.Transmit.Size() < leastQueueSize {
		return errSmallQueue
	}
	c.Transmit.SetInterrupts(false)
	return d.Start(handler)
}

func (c *Card) configure(d *virtio.Device, features virtio.Features) error {
	c.Checksums = features&featureChecksum != 0
	c.Cuts4, c.Cuts6 = c.Checksums && features&featureCut4 != 0, c.Checksums && features&featureCut6 != 0
	c.MTU = MaxMTU
	if features&featureMTU != 0 {
		mtu, err := d.Config16(configMTU)
		if err != nil {
			return err
		}
		c.MTU = min(c.MTU, int(mtu))
	}
	switch {
	case features&featureMAC == 0:
		return errNoMAC
	case c.MTU < leastMTU:
		return errSmallMTU
	}
	return d.ConfigBytes(configMAC, c.MAC[:])
}

// The flags of a header, and the ways of cutting.
const (
	needsChecksum = 1 << 0
	checksumValid = 1 << 1

	cutTCP4, cutTCP6 = 1, 4
)

// Verified reports whether the host vouches for the checksum of a frame that has come with this header.
func Verified(header []byte) bool { return header[0]&(needsChecksum|checksumValid) != 0 }

// An Offload is what the device is to do to a frame. The zero Offload is nothing.
type Offload struct {
	TransportAt int // in the frame, where the checksum begins to count
	ChecksumAt  int // from there, or 0
	HeadersSize int // of all that each segment repeats
	Cut         int // the data in each segment, or 0
	IPv4        bool
}

// Put fills a header.
func (o *Offload) Put(header []byte) {
	le := binary.LittleEndian
	clear(header)
	if o.ChecksumAt != 0 {
		header[0] = needsChecksum
		le.PutUint16(header[6:], uint16(o.TransportAt))
		le.PutUint16(header[8:], uint16(o.ChecksumAt))
	}
	if o.Cut != 0 {
		header[1] = cutTCP6
		if o.IPv4 {
			header[1] = cutTCP4
		}
		le.PutUint16(header[2:], uint16(o.HeadersSize))
		le.PutUint16(header[4:], uint16(o.Cut))
	}
}
