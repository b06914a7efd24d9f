package pci

import (
	"reflect"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/arch"
)

// A model is a function's configuration, in words: their values, and which bits can be written.
type model struct {
	words, settable [64]uint32
	written         bool
	movedWhileOn    bool // a BAR was written while the function answered at it
}

func newModel() *model {
	m := new(model)
	m.words[identity/4], m.settable[command/4] = 0x1043_1af4, commandBits
	return m
}

// with gives m a BAR.
func (m *model) with(index int, flags uint32, address, size arch.Phys) *model {
	at := int(firstBAR)/4 + index
	m.words[at], m.settable[at] = uint32(address)|flags, uint32(-size)
	if flags&barIsWide != 0 {
		m.words[at+1], m.settable[at+1] = uint32(address>>32), uint32(-size>>32)
	}
	return m
}

func (m *model) set(at Offset, value uint32) *model {
	m.words[at/4] = value
	return m
}

// models is a ConfigSpace.
type models map[Address]*model

func (all models) Read(function Address, at Offset) uint32 {
	if m := all[function]; m != nil {
		return m.words[at/4]
	}
	return ^uint32(0)
}

func (all models) Write(function Address, at Offset, value uint32) {
	m, i := all[function], at/4
	m.written = true
	if firstBAR <= at && at < firstBAR+4*bars && m.words[command/4]&decodeMemory != 0 {
		m.movedWhileOn = true
	}
	m.words[i] = m.words[i]&^m.settable[i] | value&m.settable[i]
}

const window, windowEnd = 0x1000_0000, 0x1100_0000

// functionOf returns m, on a bus that may have one other function.
func functionOf(m, other *model) *Function {
	return &Function{bus: &Bus{Config: models{0: m, 8: other}, Free: Range{window, windowEnd}}}
}

func TestEnablePlacesWhatTheFirmwareHasNot(t *testing.T) {
	bridge := func(base uint32) *model { return newModel().set(headerType, bridgeLayout).set(bridgeMemory, base>>16) }
	for _, test := range []struct {
		name        string
		m, other    *model
		want        [bars]Range
		wantRefusal error
	}{
		{name: "each block is aligned to its size", m: newModel().with(1, 0, 0, 0x1000).with(4, barIsWide, 0, 0x4000),
			want: [bars]Range{1: {window, window + 0x1000}, 4: {window + 0x4000, window + 0x8000}}},
		{name: "the firmware's addresses stay", m: newModel().with(0, 0, 0xfe00_0000, 0x1000).with(2, barIsWide, 0x80_0000_0000, 1<<32).set(command, decodeMemory),
			want: [bars]Range{0: {0xfe00_0000, 0xfe00_1000}, 2: {0x80_0000_0000, 0x81_0000_0000}}},
		{name: "ports get no memory", m: newModel().with(0, barIsPorts, 0, 0x40).with(1, 0, 0, 0x1000),
			want: [bars]Range{1: {window, window + 0x1000}}},
		{name: "a block fills the window", m: newModel().with(0, 0, 0, windowEnd-window), want: [bars]Range{{window, windowEnd}}},
		{name: "a block is larger", m: newModel().with(0, 0, 0, 2*(windowEnd-window)), wantRefusal: errNoRoom},
		{name: "a block is as large as can be", m: newModel().with(0, barIsWide, 0, 1<<63), wantRefusal: errNoRoom},
		{name: "there is room below another function", m: newModel().with(0, 0, 0, 0x1000), other: newModel().with(3, 0, window+0x1000, 0x1000),
			want: [bars]Range{{window, window + 0x1000}}},
		{name: "another function is in the way", m: newModel().with(0, 0, 0, 0x2000), other: newModel().with(3, 0, window+0x1000, 0x1000), wantRefusal: errNoRoom},
		{name: "a bridge is in the way", m: newModel().with(0, 0, 0, 0x1000), other: bridge(window), wantRefusal: errNoRoom},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := functionOf(test.m, test.other)
			if err := f.Enable(); err != test.wantRefusal || f.memory != test.want {
				t.Fatalf("got %#x, %v; want %#x, %v", f.memory, err, test.want, test.wantRefusal)
			}
			for _, b := range f.memoryBARs(bars, new([bars]bar)) {
				if got := f.readBAR(b); got != test.want[b.index].Start {
					t.Errorf("BAR %d is left at %#x", b.index, got)
				}
			}
			if on := f.Read(command) == decodeMemory|busMaster; on != (test.wantRefusal == nil) {
				t.Errorf("the command is left at %#x", f.Read(command))
			}
			if test.m.movedWhileOn {
				t.Error("a BAR was written while the function answered at it")
			}
			if test.other != nil && test.other.written {
				t.Error("another function was written to")
			}
		})
	}
}

func TestRegistersMustLieWithinTheirBAR(t *testing.T) {
	f := functionOf(newModel().with(1, 0, 0, 0x1000), nil)
	if err := f.Enable(); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		bar          uint8
		offset, size uint32
		want         arch.Phys // 0 if refused
	}{{1, 0, 0x1000, window}, {1, 0xffc, 4, window + 0xffc}, {1, 0xffd, 4, 0}, {1, 1<<32 - 1, 2, 0}, {0, 0, 4, 0}, {bars, 0, 4, 0}} {
		if got, err := f.locate(test.bar, test.offset, test.size); got != test.want || (err == nil) != (got != 0) {
			t.Errorf("%+v: got %#x, %v", test, got, err)
		}
	}
}

func TestOnlyADeviceThatSaysSoHasSeveralFunctions(t *testing.T) {
	b := Bus{Config: models{0: newModel(), 1: newModel(), 17: newModel(), 248: newModel().set(headerType, multiFunction), 255: newModel()}}
	var got []Address
	for f := range b.Functions() {
		got = append(got, f.address)
	}
	if want := []Address{0, 248, 255}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestListOfCapabilitiesEndsThoughItLoops(t *testing.T) {
	m := newModel().set(command, hasCapabilities).set(firstCapability, 0x40).
		set(0x40, 0x5009).set(0x50, 0xfc11).set(0xfc, 0x6009).set(0x60, 0x6005)
	got := slices.Collect(functionOf(m, nil).Capabilities(VendorSpecific))
	if want := []Offset{0x40, 0xfc}; !slices.Equal(got, want) {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestAFunctionBehindBridgesIsFoundAndServed(t *testing.T) {
	leadingTo := func(number uint32) *model { return newModel().set(headerType, bridgeLayout).set(busNumbers, number<<8) }
	const port, inner, card, unplaced = 2 << 3, 1<<8 | 1<<3, 3<<8 | 2<<3, 3<<8 | 4<<3
	all := models{
		port: leadingTo(1), inner: leadingTo(3), card: newModel().with(0, 0, 0xfe00_0000, 0x1000).set(interruptPin, 1<<8),
		unplaced: newModel().with(0, 0, 0, 0x1000),
		3 << 3:   leadingTo(0), 3 << 8: leadingTo(1), // the firmware has skipped one, and the other would make a loop
		2 << 8: newModel(), // no bridge leads there
	}
	b := Bus{Config: all, Last: 255, Free: Range{window, windowEnd}}
	var someLine arch.Line
	reflect.ValueOf(&someLine).Elem().Field(0).SetUint(1) // the ports' fields differ
	b.Pins[2][3] = someLine
	var got []Address
	for f := range b.Functions() {
		got = append(got, f.address)
	}
	if want := []Address{port, 3 << 3, inner, 3 << 8, card, unplaced}; !slices.Equal(got, want) {
		t.Fatalf("found %#x, want %#x", got, want)
	}
	f := Function{bus: &b, address: card}
	if err := f.Enable(); err != nil {
		t.Fatal(err)
	}
	for address, m := range all {
		if on := m.words[command/4] == decodeMemory|busMaster; on != (address == port || address == inner || address == card) {
			t.Errorf("the command of %#x is %#x", address, m.words[command/4])
		}
	}
	if line, err := f.EnablePin(); line != someLine {
		t.Errorf("its INTA leads to %v, %v, want the port's INTD", line, err)
	}
	if err := (&Function{bus: &b, address: unplaced}).Enable(); err != errNoRoom {
		t.Errorf("a function was placed where its bridge does not reach: %v", err)
	}
}
