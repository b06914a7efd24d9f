package virtio

import (
	"errors"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/pci"
)

// A pciTransport reaches a device on PCI (4.1). Capabilities say where its groups of registers are.
//
// Where the port has MSI, every queue sends the one message, which needs no acknowledging.
// Elsewhere the device raises its pin, which it may share with others.
type pciTransport struct {
	function pci.Function

	common, doorbells, causes, config window
	doorbellSpacing                   uint32
	msix                              pci.MSIX // if arch.HasMSI
}

// A device's PCI id is firstModern plus its Type. One that speaks the
// legacy protocol too has a lower id, and its Type is its subsystem's id.
const (
	vendor                                     = 0x1af4
	firstTransitional, firstModern, lastModern = 0x1000, 0x1040, 0x107f
)

// The fields of a capability, after the byte in its first word that says which group it locates.
const (
	groupShift                                       = 24
	commonGroup, doorbellGroup, causeGroup, ownGroup = 1, 2, 3, 4

	capabilityBAR     = 4
	capabilityOffset  = 8
	capabilityLength  = 12
	capabilitySpacing = 16 // only the doorbells' has it
)

// The common registers (4.1.4.3).
const (
	pciOfferedSelect    = 0x00
	pciOffered          = 0x04
	pciAcceptedSelect   = 0x08
	pciAccepted         = 0x0c
	pciConfigVector     = 0x10 // 16 bits
	pciQueueCount       = 0x12 // 16
	pciStatus           = 0x14 // 8
	pciQueueSelect      = 0x16 // 16, as are the next four
	pciQueueSize        = 0x18
	pciQueueVector      = 0x1a
	pciQueueEnable      = 0x1c
	pciQueueDoorbell    = 0x1e
	pciQueueDescriptors = 0x20
	pciQueueAvailable   = 0x28
	pciQueueUsed        = 0x30
	pciCommonSize       = 0x38
)

var (
	errRegisters = errors.New("the virtio device's registers are incomplete or misplaced")
	errNoVector  = errors.New("the virtio device refuses its MSI-X vector")
)

// AddPCI makes known the virtio devices on a bus. It only reads, and so disturbs no device.
func AddPCI(b *pci.Bus) error {
	for f := range b.Functions() {
		var kind Type
		switch maker, id := f.ID(); {
		case maker != vendor, id < firstTransitional, id > lastModern:
			continue
		case id < firstModern:
			kind = Type(f.Subsystem())
		default:
			kind = Type(id - firstModern)
		}
		d, err := newDevice(kind)
		if err != nil {
			return err
		}
		d.pci.function, d.transport = f, &d.pci
	}
	return nil
}

func (t *pciTransport) open() (config window, err error) {
	if err := t.function.Enable(); err != nil {
		return window{}, err
	}
	for capability := range t.function.Capabilities(pci.VendorSpecific) {
		if err = t.mapGroup(capability); err != nil {
			break
		}
	}
	_, aligned := t.common.at(0, 4)
	switch {
	case err != nil:
	case t.common == window{}:
		err = errLegacy
	case t.common.size < pciCommonSize, !aligned, t.causes.size == 0:
		err = errRegisters
	case arch.HasMSI:
		t.msix, err = t.function.EnableMSIX()
	}
	return t.config, err
}

// mapGroup maps the registers that a capability locates, unless an earlier one has offered them.
func (t *pciTransport) mapGroup(capability pci.Offset) (err error) {
	f := &t.function
	var group *window
	switch f.Read(capability) >> groupShift {
	case commonGroup:
		group = &t.common
	case doorbellGroup:
		group = &t.doorbells
	case causeGroup:
		group = &t.causes
	case ownGroup:
		group = &t.config
	}
	bar := uint8(f.Read(capability + capabilityBAR))
	if group == nil || group.size != 0 || !f.HasMemory(bar) {
		return nil
	}
	if group == &t.doorbells {
		t.doorbellSpacing = f.Read(capability + capabilitySpacing)
	}
	group.size = f.Read(capability + capabilityLength)
	group.base, err = f.Map(bar, f.Read(capability+capabilityOffset), group.size)
	return err
}

func (t *pciTransport) at(offset bus.Register) bus.Register { return t.common.base + offset }

func (t *pciTransport) status() status     { return status(t.at(pciStatus).Read8()) }
func (t *pciTransport) setStatus(s status) { t.at(pciStatus).Write8(uint8(s)) }

func (t *pciTransport) offeredFeatures() Features {
	return readFeatures(t.at(pciOfferedSelect), t.at(pciOffered))
}

func (t *pciTransport) acceptFeatures(f Features) {
	writeFeatures(t.at(pciAcceptedSelect), t.at(pciAccepted), f)
}

func (t *pciTransport) queueLimit(index uint16) int {
	if index >= t.at(pciQueueCount).Read16() {
		return 0
	}
	t.at(pciQueueSelect).Write16(index)
	return int(t.at(pciQueueSize).Read16())
}

func (t *pciTransport) enableQueue(index uint16, ring ringLayout) (doorbell, error) {
	t.at(pciQueueSelect).Write16(index)
	register, ok := t.doorbells.at(uint64(t.at(pciQueueDoorbell).Read16())*uint64(t.doorbellSpacing), 2)
	if !ok {
		return doorbell{}, errRegisters
	}
	if arch.HasMSI && !useFirstVector(t.at(pciQueueVector)) {
		return doorbell{}, errNoVector
	}
	t.at(pciQueueSize).Write16(ring.size)
	writeAddress(t.at(pciQueueDescriptors), ring.descriptors)
	writeAddress(t.at(pciQueueAvailable), ring.available)
	writeAddress(t.at(pciQueueUsed), ring.used)
	t.at(pciQueueEnable).Write16(1)
	return doorbell{register: register}, nil
}

// useFirstVector has an event send the first message of the MSI-X table, if the device agrees.
func useFirstVector(event bus.Register) bool {
	event.Write16(0)
	return event.Read16() == 0
}

func (t *pciTransport) connect(irq *kernel.IRQ, handler kernel.InterruptHandler) error {
	if !arch.HasMSI {
		line, err := t.function.EnablePin()
		if err != nil {
			return err
		}
		return irq.Share(line, handler)
	}
	if !useFirstVector(t.at(pciConfigVector)) {
		return errNoVector
	}
	message, err := irq.RegisterMSI(handler)
	if err == nil {
		t.msix.SetFirst(message)
	}
	return err
}

// Reading the causes clears them, and lowers the pin.
func (t *pciTransport) acknowledge() bool { return arch.HasMSI || t.causes.base.Read8() != 0 }
