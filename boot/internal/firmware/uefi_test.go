package firmware

import (
	"encoding/binary"
	"slices"
	"testing"
)

const reservedMemory, conventionalMemory = 0, 7

// uefiItem returns a descriptor of 48 bytes, as EDK II makes them, of memory that can be cached.
func uefiItem(kind, start, pages uint64) []byte {
	item, _ := binary.Append(nil, binary.LittleEndian, []uint64{kind, start, 0, pages, 1 << 3, 0})
	return item
}

func TestUEFIMemoryThatIsAlsoReservedStaysUnused(t *testing.T) {
	var s Ranges
	s.AddUEFI(slices.Concat(uefiItem(reservedMemory, 0x2000, 1), uefiItem(conventionalMemory, 0x1000, 3), uefiItem(3, 0x4000, 1)), 48)
	if want := []Range{{0x1000, 0x2000}, {0x3000, 0x5000}}; !slices.Equal(s.All(), want) {
		t.Errorf("got %x, want %x", s.All(), want)
	}
}

func TestUEFIMemoryIsFreeByItsKindAndCaching(t *testing.T) {
	const kinds, attributesAt, uncached = 16, 32, 1
	free := []uint64{1, 2, 3, 4, conventionalMemory} // the loader's and the boot services' code and data too
	for kind := range uint64(kinds) {
		var cached, device Ranges
		item := uefiItem(kind, 0x1000, 1)
		cached.AddUEFI(item, 48)
		item[attributesAt] = uncached
		device.AddUEFI(item, 48)
		if (len(cached.All()) > 0) != slices.Contains(free, kind) || len(device.All()) > 0 {
			t.Errorf("kind %d gives %x, and uncached %x", kind, cached.All(), device.All())
		}
	}
}

func TestUEFIReservationTooLargeToCountGoesToTheEnd(t *testing.T) {
	var s Ranges
	s.AddUEFI(slices.Concat(uefiItem(conventionalMemory, 0x1000, 3), uefiItem(reservedMemory, 0x2000, 1<<52)), 48)
	if want := []Range{{0x1000, 0x2000}}; !slices.Equal(s.All(), want) {
		t.Errorf("got %x, want %x", s.All(), want)
	}
}

func FuzzUEFIMap(f *testing.F) {
	f.Add(slices.Concat(uefiItem(conventionalMemory, 1<<30, 1<<60), uefiItem(reservedMemory, 1<<31, 16)), uint64(48))
	f.Add(uefiItem(conventionalMemory, 0, 1), uint64(0))
	f.Add(uefiItem(conventionalMemory, 0, 1), uint64(UEFIItemSize/2))
	holes := uefiItem(conventionalMemory, 0, 1<<20)
	for i := range uint64(len(Ranges{}.ranges) + 1) {
		holes = append(holes, uefiItem(reservedMemory, (2*i+1)<<12, 1)...)
	}
	f.Add(holes, uint64(48))
	f.Fuzz(func(t *testing.T, items []byte, itemSize uint64) {
		var s Ranges
		s.AddUEFI(items, itemSize)
		for ; itemSize >= UEFIItemSize && uint64(len(items)) >= itemSize; items = items[itemSize:] {
			r, free := readUEFI(items)
			for _, got := range s.All() {
				if !free && max(got.Start, r.Start) < min(got.End, r.End) {
					t.Fatalf("%x is taken for free, though %x is not", got, r)
				}
			}
		}
	})
}
