package arch

import (
	"testing"

	"pgregory.net/rapid"
)

// A permission is what the MMU makes of an entry. Each port's test decodes its own.
type permission struct {
	user, kernel Access
	cached       bool
}

func accessIf(allowed bool, access Access) Access {
	if allowed {
		return access
	}
	return 0
}

// emptyKernelTable starts afresh. With no image, the pool's addresses are physical.
func emptyKernelTable() {
	clear(tablePool[:])
	image, tablesUsed, largestKernelLeaf = Image{}, 0, largestLeaf()
	kernelTable = PageTable(newKernelTable())
}

// translate does as the MMU would. It returns a nil entry if nothing is mapped.
func translate(address uintptr) (*Entry, Phys) {
	t := tableAt(Phys(kernelTable))
	for l := rootLevel; ; l-- {
		switch e := t.entry(address, l); {
		case *e == 0:
			return nil, 0
		case l == 0 || !e.isTable():
			return e, e.Page()&^Phys(l.span()-1) + Phys(address%l.span())
		default:
			t = tableAt(e.Page())
		}
	}
}

func TestDirectMapCoversExactlyWhatWasAskedFor(t *testing.T) {
	type stretch struct {
		start, end Phys
		device     bool
	}
	// Addresses at and about the edges of pages of each size.
	edge := rapid.Custom(func(t *rapid.T) Phys {
		part := func(unit Phys, of ...Phys) Phys { return unit * rapid.SampledFrom(of).Draw(t, "part") }
		return part(1<<30, 1, 2, 3) + part(2<<20, 0, 1, 511) + part(PageSize, 0, 1, 511) + part(1, 0, 100)
	})
	rapid.Check(t, func(t *rapid.T) {
		emptyKernelTable()
		var asked []stretch
		var probes []Phys
		for range rapid.IntRange(1, 4).Draw(t, "stretches") {
			a, b := edge.Draw(t, "one end"), edge.Draw(t, "the other")
			s := stretch{min(a, b), max(a, b) + 1, rapid.Bool().Draw(t, "device")}
			if size := uint64(s.end - s.start); !s.device {
				MapMemory(s.start, size)
			} else if got := uintptr(MapDevice(s.start, size)); got != directMap+uintptr(s.start) {
				t.Fatalf("the device is at %#x", got)
			}
			asked = append(asked, s)
			probes = append(probes, a-PageSize, a, a+PageSize, b-PageSize, b, b+PageSize, (a+b)/2)
		}
		for _, p := range probes {
			var got, want permission
			for _, s := range asked { // the first to ask wins
				if want.kernel == 0 && s.start/PageSize <= p/PageSize && p/PageSize <= (s.end-1)/PageSize {
					want = permission{kernel: Read | Write, cached: !s.device}
				}
			}
			e, at := translate(directMap + uintptr(p))
			if e != nil {
				got = e.permission()
			}
			if got != want || e != nil && at != p {
				t.Fatalf("%#x maps to %#x as %+v, want %+v", p, at, got, want)
			}
		}
	})
}

func TestMemoryIsMappedWithLargePages(t *testing.T) {
	emptyKernelTable()
	MapMemory(1<<20, 32<<30)
	// The root, one table at each level for the ragged start, and one for the end.
	want := Phys(6)
	if largestLeaf() == 1 {
		want += 31
	}
	if tablesUsed != want {
		t.Errorf("32 GiB took %d tables, want %d", tablesUsed, want)
	}
}

func TestMappingFollowsAnImageThatIsNotAligned(t *testing.T) {
	const base, phys, size = 0xffffffff80200000, 1<<30 + PageSize, 6 << 20
	emptyKernelTable()
	mapKernel(tableAt(Phys(kernelTable)), rootLevel, base, phys, size, Read|Execute, kernelMemory)
	for offset := uintptr(0); offset < size; offset += PageSize {
		e, at := translate(base + offset)
		if e == nil || at != phys+Phys(offset) || e.permission() != (permission{kernel: Read | Execute, cached: true}) {
			t.Fatalf("offset %#x maps to %#x, by %v", offset, at, e)
		}
	}
}

func TestRunningOutOfKernelTablesPanics(t *testing.T) {
	emptyKernelTable()
	defer func() {
		if recover() == nil || tablesUsed != poolTables {
			t.Errorf("no panic, or one after %d tables", tablesUsed)
		}
	}()
	for i := range Phys(poolTables) {
		MapMemory(i*2<<20, PageSize)
	}
}
