// Package virtio is what all virtio drivers share: finding a device on PCI or at a fixed
// address, agreeing on features, its queues, and its interrupt. It speaks version 1 of the
// protocol, and not the legacy one. Sections cited are those of the OASIS specification 1.2.
//
// A driver starts its device during the boot, before any program runs:
//
//	for device := range virtio.Devices(virtio.NineP) {
//		_, err := device.Negotiate(featureMountTag)
//		err = device.ConfigBytes(offset, tag)
//		err = d.requests.Init(device, 0, 64) // a Queue, which the driver embeds
//		err = device.Start(d)                // d.HandleInterrupt hears of every queue
//	}
//
// From then on it lends the device buffers, and takes them back, under a lock of its own:
//
//	d.requests.Add(token, virtio.ToDevice(request), virtio.FromDevice(reply))
//	d.requests.Kick()
//	…
//	used, ok := d.requests.Take() // used.Token, and used.Written bytes of reply
//
// Nothing that a device writes is trusted: see Ring.
package virtio

import (
	"errors"
	"iter"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
)

// A Type is a kind of device (section 5).
type Type uint16

// The types that have a name here.
const (
	Network Type = 1
	Console Type = 3
	NineP   Type = 9
)

// Features are a set of bits. Those below 24 belong to the device's Type.
type Features uint64

const version1 Features = 1 << 32

// status is how far the driver has come (2.1).
type status uint8

const (
	acknowledged status = 1 << 0
	hasDriver    status = 1 << 1
	driverReady  status = 1 << 2
	featuresSet  status = 1 << 3
)

// A Device is one that the boot has found. It is left untouched until Negotiate.
type Device struct {
	kind      Type
	transport transport // one of the next two
	pci       pciTransport
	mmio      mmioTransport
	config    window // the registers that belong to its Type
	irq       kernel.IRQ
	driver    kernel.InterruptHandler
}

// MaxDevices is how many a machine may have. That is all the slots of a PCI bus.
const MaxDevices = 32

var found struct {
	devices [MaxDevices]Device
	count   int
}

var (
	errTooMany  = errors.New("the machine has more than 32 virtio devices")
	errNoReset  = errors.New("the virtio device did not finish its reset")
	errLegacy   = errors.New("the virtio device speaks only the legacy protocol")
	errFeatures = errors.New("the virtio device needs a feature that Lagom lacks, such as an IOMMU")
	errConfig   = errors.New("the virtio device's configuration is shorter than its type requires")
)

func newDevice(kind Type) (*Device, error) {
	if found.count == MaxDevices {
		return nil, errTooMany
	}
	d := &found.devices[found.count]
	found.count++
	d.kind = kind
	return d, nil
}

// Devices yields those of a type. Their order need not be that of QEMU's arguments.
func Devices(kind Type) iter.Seq[*Device] {
	return func(yield func(*Device) bool) {
		for i := range found.count {
			if d := &found.devices[i]; d.kind == kind && !yield(d) {
				return
			}
		}
	}
}

// Negotiate resets d, and returns those of the wanted features that it has, which are then
// in force (3.1.1). It maps d's registers, and so is for the boot only.
func (d *Device) Negotiate(wanted Features) (agreed Features, err error) {
	t := d.transport
	if d.config, err = t.open(); err != nil {
		return 0, err
	}
	if err := d.Reset(); err != nil {
		return 0, err
	}
	t.setStatus(acknowledged)
	t.setStatus(acknowledged | hasDriver)
	offered := t.offeredFeatures()
	if offered&version1 == 0 {
		return 0, errLegacy
	}
	agreed = offered & wanted
	t.acceptFeatures(agreed | version1)
	t.setStatus(acknowledged | hasDriver | featuresSet)
	if t.status()&featuresSet == 0 {
		return 0, errFeatures
	}
	return agreed, nil
}

// Reset stops a device that has been negotiated with. It touches its buffers no more.
func (d *Device) Reset() error {
	d.transport.setStatus(0)
	if !arch.Await(time.Second, func() bool { return d.transport.status() == 0 }) {
		return errNoReset
	}
	return nil
}

// Start lets d use the queues that have been given to it. From now on driver is called whenever
// d has given back buffers, on any queue, or its configuration has changed, and sometimes in vain.
// The device is quiet by then, so the driver may leave the work to a task.
func (d *Device) Start(driver kernel.InterruptHandler) error {
	d.driver = driver
	if err := d.transport.connect(&d.irq, (*deviceHandler)(d)); err != nil {
		return err
	}
	d.transport.setStatus(acknowledged | hasDriver | featuresSet | driverReady)
	return nil
}

type deviceHandler Device

// HandleInterrupt implements kernel.InterruptHandler.
func (d *deviceHandler) HandleInterrupt() {
	if d.transport.acknowledge() {
		d.driver.HandleInterrupt()
	}
}

// Config16 returns a 16-bit field of the configuration that d's Type defines.
func (d *Device) Config16(offset uint32) (uint16, error) {
	r, ok := d.config.at(uint64(offset), 2)
	if !ok {
		return 0, errConfig
	}
	return r.Read16(), nil
}

// Config32 returns a 32-bit field.
func (d *Device) Config32(offset uint32) (uint32, error) {
	r, ok := d.config.at(uint64(offset), 4)
	if !ok {
		return 0, errConfig
	}
	return r.Read(), nil
}

// ConfigBytes fills p from a field that is an array of bytes, and that does not change.
func (d *Device) ConfigBytes(offset uint32, p []byte) error {
	for i := range p {
		r, ok := d.config.at(uint64(offset)+uint64(i), 1)
		if !ok {
			return errConfig
		}
		p[i] = r.Read8()
	}
	return nil
}
