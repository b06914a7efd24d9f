package virtio

import (
	"errors"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/kernel"
)

// An mmioTransport reaches a device that has a fixed address and line, as on QEMU's microvm (4.2).
type mmioTransport struct {
	registers window
	line      arch.Line
}

// Its registers, each of 32 bits. An address takes two of them.
const (
	mmioMagic            = 0x00
	mmioVersion          = 0x04
	mmioType             = 0x08
	mmioOffered          = 0x10
	mmioOfferedSelect    = 0x14
	mmioAccepted         = 0x20
	mmioAcceptedSelect   = 0x24
	mmioQueueSelect      = 0x30
	mmioQueueLimit       = 0x34
	mmioQueueSize        = 0x38
	mmioQueueReady       = 0x44
	mmioDoorbell         = 0x50
	mmioInterruptCauses  = 0x60
	mmioAcknowledge      = 0x64
	mmioStatus           = 0x70
	mmioQueueDescriptors = 0x80
	mmioQueueAvailable   = 0x90
	mmioQueueUsed        = 0xa0
	mmioConfig           = 0x100

	magic         = 'v' | 'i'<<8 | 'r'<<16 | 't'<<24
	modernVersion = 2
)

var errNotMMIO = errors.New("there is no virtio device where the firmware says")

// AddMMIO makes known the device whose registers the firmware has named. The slot may be empty.
func AddMMIO(start arch.Phys, size uint32, line arch.Line) error {
	if size < mmioConfig || start%4 != 0 {
		return errNotMMIO
	}
	t := mmioTransport{window{arch.MapDevice(start, uint64(size)), size}, line}
	if t.at(mmioMagic).Read() != magic {
		return errNotMMIO
	}
	kind := Type(t.at(mmioType).Read())
	if kind == 0 {
		return nil
	}
	d, err := newDevice(kind)
	if err != nil {
		return err
	}
	d.mmio, d.transport = t, &d.mmio
	return nil
}

func (t *mmioTransport) at(offset bus.Register) bus.Register { return t.registers.base + offset }

func (t *mmioTransport) open() (window, error) {
	if t.at(mmioVersion).Read() != modernVersion {
		return window{}, errLegacy
	}
	return window{t.at(mmioConfig), t.registers.size - mmioConfig}, nil
}

func (t *mmioTransport) status() status     { return status(t.at(mmioStatus).Read()) }
func (t *mmioTransport) setStatus(s status) { t.at(mmioStatus).Write(uint32(s)) }

func (t *mmioTransport) offeredFeatures() Features {
	return readFeatures(t.at(mmioOfferedSelect), t.at(mmioOffered))
}

func (t *mmioTransport) acceptFeatures(f Features) {
	writeFeatures(t.at(mmioAcceptedSelect), t.at(mmioAccepted), f)
}

func (t *mmioTransport) queueLimit(index uint16) int {
	t.at(mmioQueueSelect).Write(uint32(index))
	return int(t.at(mmioQueueLimit).Read())
}

func (t *mmioTransport) enableQueue(index uint16, ring ringLayout) (doorbell, error) {
	t.at(mmioQueueSelect).Write(uint32(index))
	t.at(mmioQueueSize).Write(uint32(ring.size))
	writeAddress(t.at(mmioQueueDescriptors), ring.descriptors)
	writeAddress(t.at(mmioQueueAvailable), ring.available)
	writeAddress(t.at(mmioQueueUsed), ring.used)
	t.at(mmioQueueReady).Write(1)
	return doorbell{register: t.at(mmioDoorbell), wide: true}, nil
}

func (t *mmioTransport) connect(irq *kernel.IRQ, handler kernel.InterruptHandler) error {
	return irq.Share(t.line, handler)
}

func (t *mmioTransport) acknowledge() bool {
	causes := t.at(mmioInterruptCauses).Read()
	if causes != 0 {
		t.at(mmioAcknowledge).Write(causes)
	}
	return causes != 0
}
