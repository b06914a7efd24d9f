package fdt

import (
	"bytes"
	"encoding/binary"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/u-root/u-root/pkg/dt"

	"github.com/lagom-os/lagom/boot/internal/firmware"
)

func load(t testing.TB, name string) []byte {
	blob, err := os.ReadFile("testdata/" + name + ".dtb")
	if err != nil {
		t.Fatal(err)
	}
	return blob
}

// An oracle is a tree as u-root reads it.
type oracle struct{ *dt.FDT }

func readOracle(t testing.TB, blob []byte) oracle {
	tree, err := dt.ReadFDT(bytes.NewReader(blob))
	if err != nil {
		t.Fatal(err)
	}
	return oracle{tree}
}

func (o oracle) node(name string) *dt.Node {
	n, _ := o.NodeByName(name)
	return n
}

func (o oracle) add(n ...*dt.Node) { o.RootNode.Children = append(o.RootNode.Children, n...) }

func value(n *dt.Node, name string) []byte {
	if p, ok := n.LookProperty(name); ok {
		return p.Value
	}
	return nil
}

// regions reads "reg" as QEMU writes it: two cells of address and two of size.
func regions(n *dt.Node) (all []firmware.Range) {
	for entry := range slices.Chunk(value(n, "reg"), 16) {
		start := binary.BigEndian.Uint64(entry)
		all = append(all, span(start, binary.BigEndian.Uint64(entry[8:])))
	}
	return all
}

func span(start, size uint64) firmware.Range { return firmware.Range{Start: start, End: start + size} }

func set(ranges ...firmware.Range) (s firmware.Ranges) {
	for _, r := range ranges {
		s.Add(r)
	}
	return s
}

func (o oracle) machine() Machine {
	word := func(b []byte, i int) uint32 { return binary.BigEndian.Uint32(b[4*i:]) }
	gic, uart := regions(o.node("intc@8000000")), o.node("pl011@9000000")
	m := Machine{
		BootLine:       string(bytes.TrimRight(value(o.node("chosen"), "bootargs"), "\x00")),
		Seed:           value(o.node("chosen"), "rng-seed"),
		PSCI:           map[string]Conduit{"hvc\x00": HVC, "smc\x00": SMC}[string(value(o.node("psci"), "method"))],
		GICDistributor: gic[0],
		UART:           UART{Model: PL011, Base: regions(uart)[0].Start, IRQ: 32 + word(value(uart, "interrupts"), 1)},
		TimerIRQ:       16 + word(value(o.node("timer"), "interrupts"), 7),
		RTC:            regions(o.node("pl031@9010000"))[0].Start,
	}
	if count := value(o.node("intc@8000000"), "#redistributor-regions"); count != nil {
		m.GICRedistributors = set(gic[1:][:word(count, 0)]...)
	} else {
		m.GICInterface = gic[1]
	}
	for _, n := range o.RootNode.Children {
		if string(value(n, "device_type")) == "memory\x00" && value(n, "status") == nil {
			m.Memory.Add(regions(n)[0])
		}
	}
	m.Usable = m.Memory
	for _, n := range o.node("cpus").Children {
		if reg := value(n, "reg"); reg != nil {
			m.CPUs.Add(uint64(word(reg, 0)))
		}
	}
	return m
}

// checkMachine compares two machines but for the unused part of each set of ranges.
func checkMachine(t *testing.T, got, want Machine) {
	t.Helper()
	for _, m := range []*Machine{&got, &want} {
		m.Memory, m.Usable = set(m.Memory.All()...), set(m.Usable.All()...)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestQEMUTreesAgreeWithURoot(t *testing.T) {
	for _, test := range []struct {
		name                 string
		cpus, redistributors int
		memory               uint64
		psci                 Conduit
	}{
		{"virt", 2, 1, 512 << 20, HVC},
		{"gicv2", 1, 0, 128 << 20, HVC},
		{"el2-numa", 18, 1, 6 << 30, SMC},
		{"secure-130", 130, 2, 1 << 30, HVC},
	} {
		t.Run(test.name, func(t *testing.T) {
			blob := load(t, test.name)
			if size, err := Size(blob[:8]); size != len(blob) {
				t.Errorf("Size = %d, %v, want %d", size, err, len(blob))
			}
			var m Machine
			if err := Parse(blob, &m); err != nil {
				t.Fatal(err)
			}
			checkMachine(t, m, readOracle(t, blob).machine())
			if m.CPUs.Found != test.cpus || len(m.GICRedistributors.All()) != test.redistributors ||
				m.Memory.All()[0] != span(1<<30, test.memory) || m.PSCI != test.psci {
				t.Errorf("got %+v, which is not the machine that QEMU was asked for", m)
			}
		})
	}
}

func cells(name string, v ...uint32) dt.Property { return dt.PropertyU32Array(name, v) }

func newNode(name string, children []*dt.Node, properties ...dt.Property) *dt.Node {
	return &dt.Node{Name: name, Properties: properties, Children: children}
}

func new16550(compatible string, wiring ...dt.Property) *dt.Node {
	return newNode("uart@1000", nil, append(wiring, dt.PropertyString("compatible", compatible),
		cells("reg", 0, 0x1000, 0, 0x100), cells("interrupts", 0, 7, 4))...)
}

// edited returns QEMU's tree after an edit.
func edited(t testing.TB, edit func(oracle)) []byte {
	o := readOracle(t, load(t, "virt"))
	edit(o)
	var blob bytes.Buffer
	if _, err := o.Write(&blob); err != nil {
		t.Fatal(err)
	}
	return blob.Bytes()
}

func TestOtherBoardsConventions(t *testing.T) {
	disabled := dt.PropertyString("status", "disabled")
	addBus := func(o oracle, console string, extra ...dt.Property) {
		uart := newNode("serial@1000", nil, dt.PropertyString("compatible", "maker,uart\x00arm,pl011"),
			cells("reg", 0x1000, 0x100), cells("interrupts", 0, 9, 4))
		o.add(newNode("aliases", nil, dt.PropertyString("serial1", "/soc/serial@1000")),
			newNode("soc", []*dt.Node{uart}, append(extra, cells("#address-cells", 1), cells("#size-cells", 1),
				cells("ranges", 0, 0, 0, 0x800, 0x800, 1, 0, 0x10000))...))
		o.node("chosen").Update(dt.PropertyString("stdout-path", console))
	}
	for _, test := range []struct {
		name string
		edit func(oracle)
		want func(*Machine)
	}{
		{"the reservation block",
			func(o oracle) { o.ReserveEntries = []dt.ReserveEntry{{Address: 1 << 30, Size: 4096}} },
			func(m *Machine) { m.Usable.Remove(span(1<<30, 4096)) }},
		{"reserved-memory",
			func(o oracle) {
				o.add(newNode("reserved-memory", []*dt.Node{
					newNode("firmware", nil, cells("reg", 0x41000000, 0x2000, 0x42000000, 0x1000)),
					newNode("unused", nil, cells("reg", 0x43000000, 0x1000), disabled),
					newNode("pool", nil, cells("size", 0x1000)),
				}, cells("#address-cells", 1), cells("#size-cells", 1), cells("ranges")))
			},
			func(m *Machine) {
				m.Usable.Remove(span(0x41000000, 0x2000))
				m.Usable.Remove(span(0x42000000, 0x1000))
			}},
		{"a disabled CPU and ids of two cells",
			func(o oracle) {
				o.node("cpus").Update(cells("#address-cells", 2))
				o.node("cpu@0").Update(disabled)
				o.node("cpu@1").Update(cells("reg", 3, 0x100))
			},
			func(m *Machine) { m.CPUs = firmware.CPUs{IDs: [64]uint64{3<<32 | 0x100}, Count: 1, Found: 1} }},
		{"a console named by alias, behind a bus",
			func(o oracle) { addBus(o, "serial1:115200n8") },
			func(m *Machine) { m.UART = UART{Model: PL011, Base: 1<<32 + 0x800, IRQ: 41} }},
		{"a console named without its unit address",
			func(o oracle) { addBus(o, "/soc/serial") },
			func(m *Machine) { m.UART = UART{Model: PL011, Base: 1<<32 + 0x800, IRQ: 41} }},
		{"a console on a disabled bus", func(o oracle) { addBus(o, "serial1", disabled) }, func(*Machine) {}},
		{"a 16550 named as the console",
			func(o oracle) {
				o.add(new16550("ns16550a"))
				o.node("chosen").Update(dt.PropertyString("stdout-path", "/uart@1000"))
			},
			func(m *Machine) { m.UART = UART{Model: NS16550, Base: 0x1000, IRQ: 39} }},
		{"only a DesignWare 16550, of words",
			func(o oracle) {
				o.add(new16550("maker,uart\x00snps,dw-apb-uart", cells("reg-shift", 2), cells("reg-io-width", 4), cells("reg-offset", 0x40)))
				o.node("pl011@9000000").Update(disabled)
			},
			func(m *Machine) { m.UART = UART{Model: DesignWare, Base: 0x1040, IRQ: 39, Shift: 2, Wide: true} }},
		{"no serial port", func(o oracle) { o.node("pl011@9000000").Update(disabled) }, func(m *Machine) { m.UART = UART{} }},
		{"an edge-triggered serial port",
			func(o oracle) { o.node("pl011@9000000").Update(cells("interrupts", 0, 1, 1)) },
			func(m *Machine) { m.UART.Edge = true }},
		{"a stated frequency",
			func(o oracle) { o.node("timer").Update(cells("clock-frequency", 24e6)) },
			func(m *Machine) { m.TimerHz = 24e6 }},
		{"interrupts of four cells",
			func(o oracle) {
				o.node("intc@8000000").Update(cells("#interrupt-cells", 4))
				o.node("timer").Update(cells("interrupts", 1, 13, 4, 0, 1, 14, 4, 0, 1, 5, 4, 0))
			},
			func(m *Machine) { m.TimerIRQ = 21 }},
		{"named timer interrupts",
			func(o oracle) { o.node("timer").Update(dt.PropertyString("interrupt-names", "phys\x00virt")) },
			func(m *Machine) { m.TimerIRQ = 30 }},
		{"no PSCI, RTC or /chosen",
			func(o oracle) {
				o.node("psci").Update(disabled)
				o.node("pl031@9010000").Update(disabled)
				o.node("chosen").Name = "other"
			},
			func(m *Machine) { m.PSCI, m.RTC, m.BootLine, m.Seed = NoPSCI, 0, "", nil }},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got Machine
			if err := Parse(edited(t, test.edit), &got); err != nil {
				t.Fatal(err)
			}
			want := readOracle(t, load(t, "virt")).machine()
			test.want(&want)
			checkMachine(t, got, want)
		})
	}
}

func TestErrorsNameWhatIsMissing(t *testing.T) {
	with := func(node string, p dt.Property) []byte {
		return edited(t, func(o oracle) { o.node(node).Update(p) })
	}
	header := func(offset int, v uint32) []byte {
		blob := load(t, "virt")
		binary.BigEndian.PutUint32(blob[offset:], v)
		return blob
	}
	disabled := dt.PropertyString("status", "disabled")
	deep := newNode("n", nil)
	for range 15 {
		deep = newNode("n", []*dt.Node{deep})
	}
	for _, test := range []struct {
		blob     []byte
		want     error
		printing bool // the UART is found all the same
	}{
		{nil, errNoTree, false},
		{header(0, 1), errNoTree, false},
		{header(headerTotalSize, 8), errSize, false},
		{header(headerVersion, 16), errVersion, false},
		{header(headerStrings, 1<<32-1), errDamaged, false},
		{load(t, "virt")[:1000], errDamaged, false},
		{header(headerStructureSize, cell(load(t, "virt"), headerStructureSize)-4), errDamaged, true},
		{edited(t, func(o oracle) { o.add(deep) }), errDeep, true},
		{edited(t, func(o oracle) {
			o.node("intc@8000000").Update(dt.PropertyString("compatible", "arm,gic-400"))
			o.node("intc@8000000").Update(cells("reg", 0, 0x8000000, 0, 0x1000))
		}), errGICReg, true},
		{edited(t, func(o oracle) {
			o.add(new16550("ns16550a", cells("reg-io-width", 4)))
			o.node("pl011@9000000").Update(disabled)
		}), errUARTWidth, false},
		{with("intc@8000000", disabled), errNoGIC, true},
		{with("intc@8000000", cells("#redistributor-regions", 1<<32-1)), errGICReg, true},
		{with("timer", cells("allwinner,erratum-unknown1")), errCounter, true},
		{with("pl011@9000000", cells("reg")), errUARTReg, false},
		{with("pl011@9000000", cells("interrupts", 0, 2000, 4)), errUARTIRQ, true},
		{with("timer", cells("interrupts", 1, 13, 4)), errTimerIRQ, true},
		{with("memory@40000000", disabled), errNoMemory, true},
		{with("memory@40000000", cells("reg", 1<<32-1, 0, 2, 0)), errMemoryReg, true},
		{edited(t, func(o oracle) {
			o.add(newNode("reserved-memory", []*dt.Node{newNode("endless", nil, cells("reg", 1))},
				cells("#address-cells", 0), cells("#size-cells", 0), cells("ranges")))
		}), errMemoryReg, true},
		{edited(t, func(o oracle) {
			for i := range uint64(128) {
				o.ReserveEntries = append(o.ReserveEntries, dt.ReserveEntry{Address: 1<<30 + 2*i + 1, Size: 1})
			}
		}), errRanges, true},
		{with("cpus", disabled), errNoCPUs, true},
		{with("cpu@1", cells("reg")), errCPUReg, true},
	} {
		var m Machine
		if err := Parse(test.blob, &m); err != test.want || (m.UART.Base != 0) != test.printing {
			t.Errorf("got %q and a UART at %#x, want %q", err, m.UART.Base, test.want)
		}
	}
}
