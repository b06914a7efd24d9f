//go:build unix

package mem

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/arch"
)

func TestSlabsPackObjectsApartAndGiveBackTheirPages(t *testing.T) {
	const size = 2 << 20
	ram := hostRAM(t, size)
	rapid.Check(t, func(t *rapid.T) {
		pages, pool := new(buddyPool), new(slabPool)
		pages.add(ram, ram+size)
		length := rapid.IntRange(8, (arch.PageSize-slabHeader)/2).Draw(t, "size")
		perPage := (arch.PageSize - slabHeader) / ((length + 7) &^ 7)
		memory := func(o *object) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(o)), length) }
		stamp := func(o *object) []byte { return bytes.Repeat([]byte{byte(physOf(o) / 8 % 251)}, length) }

		var held []*object
		give := func(i int) {
			if !bytes.Equal(memory(held[i]), stamp(held[i])) {
				t.Fatal("an object was written to while it was held")
			}
			if page := pool.give(held[i]); page != 0 {
				pages.give(page, 0)
			}
			held = slices.Delete(held, i, i+1)
		}
		for _, step := range rapid.SliceOfN(rapid.IntRange(-50, 80), 50, 300).Draw(t, "steps") {
			if step < 0 && len(held) > 0 {
				give(-step % len(held))
				continue
			}
			o := pool.take()
			if o == nil {
				if slabs := int(pages.total-pages.free) / arch.PageSize; len(held) != slabs*perPage {
					t.Fatalf("%d slabs of %d objects are full with %d", slabs, perPage, len(held))
				}
				pool.add(pages.take(0), uintptr(length))
				o = pool.take()
			}
			if physOf(o)%8 != 0 || slices.Contains(held, o) {
				t.Fatal("an object is misaligned or in use")
			}
			copy(memory(o), stamp(o))
			held = append(held, o)
		}
		for len(held) > 0 {
			give(0)
		}
		if pages.free != pages.total {
			t.Fatalf("%d bytes are kept for no object", pages.total-pages.free)
		}
	})
}
