package fdt

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/dt"

	"github.com/lagom-os/lagom/boot/internal/firmware"
)

// seeds are QEMU's trees, and one with what other boards have. They lack the devices
// that Parse ignores, on which most mutations would be wasted.
func seeds(f *testing.F) [][]byte {
	prune := func(o oracle) {
		o.RootNode.Children = slices.DeleteFunc(o.RootNode.Children, func(n *dt.Node) bool {
			kind, _, _ := strings.Cut(n.Name, "@")
			return !slices.Contains([]string{"psci", "memory", "pl031", "pl011", "intc", "cpus", "timer", "chosen", "pcie"}, kind)
		})
	}
	oneCell := []dt.Property{cells("#address-cells", 1), cells("#size-cells", 1)}
	return [][]byte{load(f, "gicv2"), edited(f, prune), edited(f, func(o oracle) {
		prune(o)
		o.ReserveEntries = []dt.ReserveEntry{{Address: 1 << 30, Size: 4096}}
		uart := new16550("ns16550a", cells("reg-shift", 2), cells("reg-io-width", 4), cells("reg-offset", 0x40))
		o.add(newNode("aliases", nil, dt.PropertyString("serial1", "/soc/uart")),
			newNode("soc", []*dt.Node{uart}, append(oneCell, cells("ranges", 0, 1, 0, 0x10000))...),
			newNode("reserved-memory", []*dt.Node{newNode("firmware", nil, cells("reg", 0x41000000, 0x2000))}, append(oneCell, cells("ranges"))...))
		o.node("chosen").Update(dt.PropertyString("stdout-path", "serial1:115200"))
		o.node("timer").Update(dt.PropertyString("interrupt-names", "phys\x00virt"))
	})}
}

func FuzzParse(f *testing.F) {
	for _, blob := range seeds(f) {
		f.Add(blob)
	}
	f.Fuzz(checkParse)
}

// FuzzBlocks makes a header that suits its blocks, so that they may grow and shrink.
func FuzzBlocks(f *testing.F) {
	for _, blob := range seeds(f) {
		var t tree
		if err := t.open(blob); err != nil {
			f.Fatal(err)
		}
		f.Add(t.reservations[:32], t.structure, t.strings)
	}
	f.Fuzz(func(t *testing.T, reservations, structure, names []byte) {
		body := slices.Concat(reservations, structure, names)
		blob, err := binary.Append(nil, binary.BigEndian, dt.Header{
			Magic: magic, TotalSize: uint32(headerSize + len(body)), Version: version, OffMemRsvmap: headerSize,
			OffDtStruct: uint32(headerSize + len(reservations)), SizeDtStruct: uint32(len(structure)),
			OffDtStrings: uint32(headerSize + len(body) - len(names)), SizeDtStrings: uint32(len(names)),
		})
		if err != nil {
			t.Fatal(err)
		}
		checkParse(t, append(blob, body...))
	})
}

// checkParse wants a machine that is accepted to be one that the kernel can start on.
func checkParse(t *testing.T, blob []byte) {
	var m Machine
	err := Parse(slices.Clip(blob), &m)
	if !bytes.Contains(blob, []byte(m.BootLine)) || !bytes.Contains(blob, m.Seed) {
		t.Errorf("the boot line %q or the seed %x is not from the tree", m.BootLine, m.Seed)
	}
	if u := m.UART; u.Shift > maxShift || u.Wide && u.Shift < 2 {
		t.Errorf("errors would be printed on %+v", u)
	}
	if err != nil {
		return
	}
	isInterrupt := func(id uint32) bool { return firstPPI <= id && id < FirstSPI+countSPI }
	isV2, isV3 := m.GICInterface.Start < m.GICInterface.End, len(m.GICRedistributors.All()) > 0
	if m.CPUs.Count == 0 || len(m.Usable.All()) == 0 || m.UART.Model != NoUART && !isInterrupt(m.UART.IRQ) || !isInterrupt(m.TimerIRQ) || isV2 == isV3 {
		t.Errorf("accepted a machine that cannot boot: %+v", m)
	}
	var host PCIHost
	if FindPCI(slices.Clip(blob), &host) == nil && host.Memory.End > 1<<32 {
		t.Errorf("accepted the PCI window %#x", host.Memory)
	}
	for slot, pins := range host.Pins {
		if slices.ContainsFunc(pins[:], func(id uint32) bool { return id != 0 && !isInterrupt(id) }) {
			t.Errorf("PCI slot %d has the interrupts %d", slot, pins)
		}
	}
	for _, usable := range m.Usable.All() {
		if !slices.ContainsFunc(m.Memory.All(), func(r firmware.Range) bool { return r.Start <= usable.Start && usable.End <= r.End }) {
			t.Errorf("%#x is usable, but is not in the memory %#x", usable, m.Memory.All())
		}
	}
}
