package fdt

import "testing"

const bridge = "pcie@10000000"

func TestQEMUsPCIBridge(t *testing.T) {
	for _, name := range []string{"virt", "gicv2"} {
		blob := load(t, name)
		want := PCIHost{Config: regions(readOracle(t, blob).node(bridge))[0], Memory: span(0x1000_0000, 0x2eff_0000)}
		for slot := range want.Pins {
			for pin := range want.Pins[slot] {
				want.Pins[slot][pin] = FirstSPI + 3 + uint32(slot+pin)%4 // QEMU rotates four lines
			}
		}
		var got PCIHost
		if err := FindPCI(blob, &got); err != nil || got != want {
			t.Errorf("%s: got %x, %v; want %x", name, got, err, want)
		}
	}
}

func TestUnusablePCIBridgeIsRefused(t *testing.T) {
	const memory = memory32 << spaceShift
	for name, test := range map[string]struct {
		edit func(oracle)
		want error
	}{
		"another kind":    {func(o oracle) { o.node(bridge).RemoveProperty("compatible") }, nil},
		"no registers":    {func(o oracle) { o.node(bridge).RemoveProperty("reg") }, errPCIReg},
		"not coherent":    {func(o oracle) { o.node(bridge).RemoveProperty("dma-coherent") }, errPCIIncoherent},
		"half a window":   {func(o oracle) { o.node(bridge).Update(cells("ranges", memory, 0, 0x1000, 0)) }, errPCIReg},
		"other addresses": {func(o oracle) { o.node(bridge).Update(cells("ranges", memory, 0, 0x1000, 0, 0x2000, 0, 0x1000)) }, errPCITranslated},
	} {
		var got PCIHost
		if err := FindPCI(edited(t, test.edit), &got); err != test.want || got.Config != span(0, 0) {
			t.Errorf("%s: got %#x, %v; want no bridge, and %v", name, got.Config, err, test.want)
		}
	}
}

func TestPinOfAnotherControllerIsUnknown(t *testing.T) {
	const otherHandle = 0x7777
	blob := edited(t, func(o oracle) { o.node(bridge).Update(cells("interrupt-map", 0, 0, 0, 1, otherHandle, 0, 0, 0, 3, 4)) })
	var got PCIHost
	if err := FindPCI(blob, &got); err != nil || got.Pins != (PCIHost{}).Pins {
		t.Errorf("got %d, %v", got.Pins, err)
	}
}
