//go:build unix

package mem

import (
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/arch"
)

// hostRAM returns the start of some memory that is aligned to the largest block.
// On the host a physical address is a pointer.
func hostRAM(t *testing.T, size arch.Phys) arch.Phys {
	ram, err := syscall.Mmap(-1, 0, int(size+maxOrder.size()), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Munmap(ram) })
	return (arch.PhysOf(unsafe.Pointer(&ram[0])) + maxOrder.size() - 1) &^ (maxOrder.size() - 1)
}

type block struct {
	start arch.Phys
	order order
}

func (b block) end() arch.Phys { return b.start + b.order.size() }

func (b block) overlaps(other block) bool { return b.start < other.end() && other.start < b.end() }

// stamps returns the words at either end of b, where the pool might scribble.
func (b block) stamps() [2]*arch.Phys {
	return [2]*arch.Phys{(*arch.Phys)(b.start.Pointer()), (*arch.Phys)((b.end() - 8).Pointer())}
}

// hasRoom reports whether some zone has an aligned block that overlaps none held.
func hasRoom(pool *buddyPool, held []block, o order) bool {
	for _, z := range pool.zones[:pool.zoneCount] {
		for b := (block{(z.start + o.size() - 1) &^ (o.size() - 1), o}); b.end() <= z.end; b.start = b.end() {
			if !slices.ContainsFunc(held, b.overlaps) {
				return true
			}
		}
	}
	return false
}

func freeBlocks(pool *buddyPool) (counts [maxOrder + 1]int) {
	for o := range counts {
		counts[o] = pool.blocks[o].Len()
	}
	for _, z := range pool.zones[:pool.zoneCount] {
		counts[maxOrder] += int((z.freshEnd - z.fresh) / maxOrder.size())
	}
	return counts
}

func TestPoolHandsOutEachPageOnceAndMergesThemAgain(t *testing.T) {
	const size = 16 << 20
	ram := hostRAM(t, size)
	rapid.Check(t, func(t *rapid.T) {
		// Two zones with ragged edges, which may touch.
		edge := func(from, to uint64) arch.Phys { return ram + arch.Phys(rapid.Uint64Range(from, to).Draw(t, "edge")) }
		middle := edge(1<<20, 10<<20)
		given := [][2]arch.Phys{{edge(0, 1<<20), middle}, {middle + edge(0, 1<<20) - ram, ram + size - (edge(0, 4<<20) - ram)}}
		pool := new(buddyPool)
		for _, z := range given {
			pool.add(z[0], z[1])
		}
		atStart := freeBlocks(pool)

		var held []block
		give := func(t *rapid.T, i int) {
			b := held[i]
			if s := b.stamps(); *s[0] != b.start || *s[1] != b.start {
				t.Fatalf("the block at %#x was written to while it was held", b.start-ram)
			}
			pool.give(b.start, b.order)
			held = slices.Delete(held, i, i+1)
		}
		take := func(t *rapid.T) {
			o := order(rapid.IntRange(0, int(maxOrder)).Draw(t, "order"))
			b := block{pool.take(o), o}
			switch {
			case b.start == 0 && hasRoom(pool, held, o):
				t.Fatal("no block, though there is room")
			case b.start == 0:
				return
			case b.start%o.size() != 0 || slices.ContainsFunc(held, b.overlaps):
				t.Fatalf("the block at %#x is misaligned or in use", b.start-ram)
			case !slices.ContainsFunc(given, func(z [2]arch.Phys) bool { return z[0] <= b.start && b.end() <= z[1] }):
				t.Fatalf("the block at %#x is not within a zone", b.start-ram)
			}
			for _, stamp := range b.stamps() {
				*stamp = b.start
			}
			held = append(held, b)
		}
		t.Repeat(map[string]func(*rapid.T){
			"take": take, "take more": take,
			"give": func(t *rapid.T) {
				if len(held) > 0 {
					give(t, rapid.IntRange(0, len(held)-1).Draw(t, "block"))
				}
			},
			"": func(t *rapid.T) {
				want := pool.total
				for _, b := range held {
					want -= uint64(b.order.size())
				}
				if pool.free != want {
					t.Fatalf("%d bytes are free, want %d", pool.free, want)
				}
			},
		})
		for len(held) > 0 {
			give(t, 0)
		}
		if got := freeBlocks(pool); got != atStart {
			t.Fatalf("the free blocks of each order are %v, and were %v", got, atStart)
		}
	})
}

func TestPoolKeepsOnlyItsRecords(t *testing.T) {
	const page = arch.PageSize
	ram := hostRAM(t, 32<<20)
	for name, test := range map[string]struct{ start, end, pages arch.Phys }{
		"nothing":              {page, page, 0},
		"backwards":            {5 * page, page, 0},
		"one page":             {0, page, 0},
		"two pages":            {0, 2 * page, 1},
		"parts of pages":       {1, 4*page - 1, 1},
		"one page of records":  {0, page * page, page - 1},
		"two pages of records": {0, (page + 3) * page, page + 1},
	} {
		t.Run(name, func(t *testing.T) {
			pool := new(buddyPool)
			pool.add(ram+test.start, ram+test.end)
			var pages arch.Phys
			for pool.take(0) != 0 {
				pages++
			}
			if pages != test.pages || pool.total != uint64(pages*page) || pool.free != 0 {
				t.Errorf("took %d pages of %d bytes, leaving %d; want %d pages", pages, pool.total, pool.free, test.pages)
			}
		})
	}
}

func TestBadFreePanics(t *testing.T) {
	const twice = "mem: a block was freed twice"
	ram := hostRAM(t, 1<<20)
	for name, test := range map[string]struct {
		free func(pool *buddyPool, low, high arch.Phys)
		want string
	}{
		"outside RAM": {func(pool *buddyPool, _, _ arch.Phys) { pool.give(ram+1<<20, 0) }, "mem: a block lies outside RAM"},
		"twice": {func(pool *buddyPool, low, _ arch.Phys) {
			pool.give(low, 0)
			pool.give(low, 0)
		}, twice},
		"twice, after it has merged into its buddy": {func(pool *buddyPool, low, high arch.Phys) {
			pool.give(low, 0)
			pool.give(high, 0)
			pool.give(high, 0)
		}, twice},
	} {
		t.Run(name, func(t *testing.T) {
			pool := new(buddyPool)
			pool.add(ram, ram+1<<20)
			pair := pool.take(1)
			defer func() {
				if got := recover(); got != test.want {
					t.Errorf("the panic is %v, want %q", got, test.want)
				}
			}()
			test.free(pool, pair, pair+arch.PageSize)
		})
	}
}

func TestOrderIsTheLeastThatFits(t *testing.T) {
	for size, want := range map[uintptr]order{0: 0, 1: 0, 4096: 0, 4097: 1, 8192: 1, 8193: 2, 16 << 10: 2, 4 << 20: maxOrder} {
		if got := orderFor(size); got != want {
			t.Errorf("orderFor(%d) = %d, want %d", size, got, want)
		}
	}
}

func TestRoundingToPages(t *testing.T) {
	const last = ^uint64(0) &^ (arch.PageSize - 1)
	for _, test := range []struct{ address, down, up uint64 }{{0, 0, 0}, {1, 0, 4096}, {4096, 4096, 4096}, {8191, 4096, 8192}, {last + 1, last, 0}} {
		if down, up := PageDown(test.address), PageUp(test.address); down != test.down || up != test.up {
			t.Errorf("%#x rounds to %#x and %#x, want %#x and %#x", test.address, down, up, test.down, test.up)
		}
	}
}
