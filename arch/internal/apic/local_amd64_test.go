package apic

import (
	"fmt"
	"slices"
	"testing"
)

// fakeMSRs fault where a CPU's would (Intel SDM volume 3, section 11.12). Their
// numbers are the manual's, so that they check the driver's.
type fakeMSRs struct {
	t      *testing.T
	values map[register]uint64
	sent   []uint64
}

const xAPICBase, x2APICBase = 0xfee00900, 0xfee00d00

func newFake(t *testing.T, base uint64, id ID) *fakeMSRs {
	f := &fakeMSRs{t: t, values: map[register]uint64{0x1b: base, 0x802: uint64(id)}}
	read, write := readMSR, writeMSR
	readMSR, writeMSR = f.read, f.write
	t.Cleanup(func() { readMSR, writeMSR = read, write })
	return f
}

func (f *fakeMSRs) faultIf(wrong bool, r register, why string) {
	if wrong {
		f.t.Fatalf("general protection fault at MSR %#x: %s", r, why)
	}
}

func (f *fakeMSRs) reach(r register) {
	f.faultIf(r>>8 == 8 && f.values[0x1b] != x2APICBase, r, "not in x2APIC mode")
	f.faultIf(r == 0x831, r, "there is no such register")
}

func (f *fakeMSRs) read(r register) uint64 {
	f.reach(r)
	f.faultIf(r == 0x80b, r, "it cannot be read")
	return f.values[r]
}

func (f *fakeMSRs) write(r register, value uint64) {
	f.reach(r)
	switch r {
	case 0x1b:
		from, to := f.values[r]>>10&3, value>>10&3
		f.faultIf(from == 0 && to == 3 || from == 3 && to != 3, r, "there is no such change of mode")
	case 0x802, 0x839:
		f.faultIf(true, r, "it cannot be written")
	case 0x80b:
		f.faultIf(value != 0, r, "it takes only 0")
	case 0x830:
		f.sent = append(f.sent, value)
	}
	f.values[r] = value
}

func TestX2APICIsEnteredFromEveryMode(t *testing.T) {
	for name, base := range map[string]uint64{"off": xAPICBase &^ (1 << 11), "xAPIC": xAPICBase, "locked on": x2APICBase} {
		t.Run(name, func(t *testing.T) {
			f, l := newFake(t, base, 0x12345), new(Local)
			if got := InX2APICMode(); got != (base == x2APICBase) {
				t.Errorf("InX2APICMode() = %v", got)
			}
			l.Init(OneShot, 32, 47)
			l.SetTimer(1000)
			l.End()
			if f.values[0x80f] != 0x12f || f.values[0x832] != 32 || f.values[0x838] != 1000 || l.ID() != 0x12345 {
				t.Errorf("its id is %#x, and its registers hold %#x", l.ID(), f.values)
			}
		})
	}
}

func TestX2APICReachesLargeIDs(t *testing.T) {
	f, l := newFake(t, x2APICBase, 0x1000), new(Local)
	l.Reset(0x1000, 0x10100)
	l.Start(0x1000, 0x10100, 8)
	l.SendIPI(0x1000, 255, 33)
	if want := []uint64{0x10100_00004500, 0x10100_00004608, 0xff_00004021}; !slices.Equal(f.sent, want) || !l.Reaches(0x10100) {
		t.Errorf("it sent %#x, want %#x", f.sent, want)
	}
	if narrow := (Local{Window: new(Window)}); !narrow.Reaches(254) || narrow.Reaches(255) {
		t.Error("an xAPIC reaches ids up to 254")
	}
}

func TestDeadlineIsSetInEitherMode(t *testing.T) {
	for _, window := range []*Window{nil, new(Window)} {
		t.Run(fmt.Sprint("x2APIC=", window == nil), func(t *testing.T) {
			f, l := newFake(t, xAPICBase, 0), &Local{Window: window}
			f.values[0x6e0] = 1 // the firmware's
			l.Init(Deadline, 32, 47)
			if got := l.read(0x832); got != 0x40020 || f.values[0x6e0] != 0 {
				t.Errorf("the timer's entry is %#x, and its deadline %d", got, f.values[0x6e0])
			}
			if SetDeadline(1 << 40); f.values[0x6e0] != 1<<40 {
				t.Errorf("the deadline is %#x", f.values[0x6e0])
			}
		})
	}
}

func TestXAPICIsAimedOnlyWhenTheDestinationChanges(t *testing.T) {
	const high, low, untouched = 0x31, 0x30, 0xdead
	newFake(t, xAPICBase, 0)
	l := &Local{Window: new(Window)}
	l.Window[high].value = 9 << 24 // the firmware's
	if l.Init(OneShot, 32, 47); l.Window[high].value != 0 {
		t.Error("the firmware's destination still stands")
	}
	for _, test := range []struct {
		from, to ID
		want     uint32
	}{{0, 3, 3 << 24}, {0, 3, untouched}, {1, 3, 3 << 24}, {0, 3, untouched}, {0, 0, 0}} {
		l.Window[high].value, l.Window[low].value = untouched, 0
		l.SendIPI(test.from, test.to, 33)
		if l.Window[high].value != test.want || l.Window[low].value != 0x4021 {
			t.Errorf("%+v: the command is %#x, %#x", test, l.Window[high].value, l.Window[low].value)
		}
	}
}
