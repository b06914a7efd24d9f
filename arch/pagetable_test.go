//go:build unix

package arch

import (
	"maps"
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

// A cleaner is a *testing.T or a *rapid.T.
type cleaner interface {
	rapid.TB
	Cleanup(func())
}

// hostTables returns a source of up to n zeroed pages, after which it gives 0.
// On the host a physical address is a pointer.
func hostTables(t cleaner, n int) (newTable func() Phys, made *[]Phys) {
	ram, err := syscall.Mmap(-1, 0, n*PageSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Munmap(ram) })
	made = new([]Phys)
	return func() Phys {
		if len(*made) == n {
			return 0
		}
		p := PhysOf(unsafe.Pointer(&ram[len(*made)*PageSize]))
		*made = append(*made, p)
		return p
	}, made
}

// userPage favours the edges of tables, at every level.
var userPage = rapid.Custom(func(t *rapid.T) (address uintptr) {
	for l := range rootLevel + 1 {
		address += rapid.SampledFrom([]uintptr{0, 1, 255, 511}).Draw(t, "index") * l.span()
	}
	return address % (1 << 47)
})

// walk collects the pages from start to end by Leaves, and counts the calls.
func walk(t rapid.TB, root PageTable, start, end uintptr) (found map[uintptr]Phys, calls int) {
	found = map[uintptr]Phys{}
	for ; start < end; calls++ {
		entries, next := root.Leaves(start, end)
		if next <= start || next > end || entries != nil && start+uintptr(len(entries))*PageSize != next {
			t.Fatalf("Leaves(%#x, %#x) gives %d entries, and %#x as the next", start, end, len(entries), next)
		}
		for i := range entries {
			if entries[i] != 0 {
				found[start+uintptr(i)*PageSize] = entries[i].Page()
			}
		}
		start = next
	}
	return found, calls
}

func TestPageTableMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		newTable, tables := hostTables(t, 128)
		root, want := PageTable(newTable()), map[uintptr]Phys{}
		for i, address := range rapid.SliceOfN(userPage, 0, 30).Draw(t, "pages") {
			e := root.Slot(address+PageSize-1, newTable)
			if want[address] = Phys(i+1) * PageSize; rapid.IntRange(0, 4).Draw(t, "clear") == 4 {
				e.Clear()
				delete(want, address)
			} else {
				e.SetUser(want[address], Access(rapid.IntRange(0, 7).Draw(t, "access")))
			}
		}

		a, b := userPage.Draw(t, "one end"), userPage.Draw(t, "the other")
		within := maps.Clone(want)
		maps.DeleteFunc(within, func(address uintptr, _ Phys) bool { return address < min(a, b) || address >= max(a, b) })
		if got, _ := walk(t, root, min(a, b), max(a, b)); !maps.Equal(got, within) {
			t.Fatalf("found %#x, want %#x", got, within)
		}

		tableAt(Phys(root))[256] = tableEntry(1 << 40) // the kernel's, on amd64
		var freed []Phys
		root.Free(func(p Phys) {
			if freed = append(freed, p); slices.Contains(*tables, p) {
				clear(tableAt(p)[:]) // so that a table that is read once it is free loses pages
			}
		})
		slices.Sort(freed)
		if all := slices.Sorted(slices.Values(slices.AppendSeq(*tables, maps.Values(want)))); !slices.Equal(freed, all) {
			t.Fatalf("freed %#x, want %#x", freed, all)
		}
	})
}

func TestHolesAreSkippedWhole(t *testing.T) {
	newTable, _ := hostTables(t, 4)
	root := PageTable(newTable())
	root.Slot(1<<46, newTable).SetUser(PageSize, Read)
	// The user's half of the root, and one table at each of two lower levels.
	if found, calls := walk(t, root, 0, UserTop); len(found) != 1 || calls > 256+2*512 {
		t.Errorf("found %d pages in %d calls", len(found), calls)
	}
}

func TestSlotLosesNoTableWhenMemoryRunsOut(t *testing.T) {
	for have := 1; have <= int(rootLevel); have++ {
		newTable, _ := hostTables(t, have)
		root, freed := PageTable(newTable()), 0
		e := root.Slot(1<<30, newTable)
		root.Free(func(Phys) { freed++ })
		if e != nil || freed != have {
			t.Errorf("with %d tables: the slot is %v, and %d were freed", have, e, freed)
		}
	}
}

func TestUserPageAllowsOnlyItsAccess(t *testing.T) {
	for access := range (Read | Write | Execute) + 1 {
		var e Entry
		e.SetUser(1<<40, access)
		want := access
		if access != 0 {
			want |= Read // no MMU can forbid it
		}
		if got := e.permission(); got.user != want || e.writable() != (want&Write != 0) || !got.cached || e.Page() != 1<<40 {
			t.Errorf("access %03b gives %+v, at %#x", access, got, e.Page())
		}
	}
}

func TestIsUserDoesNotWrap(t *testing.T) {
	for _, test := range []struct {
		address, size uintptr
		want          bool
	}{
		{0, UserTop, true}, {UserTop - 1, 1, true}, {UserTop, 0, true},
		{UserTop, 1, false}, {1, UserTop, false}, {directMap, 0, false}, {2, ^uintptr(0), false}, {^uintptr(0), 2, false},
	} {
		if got := IsUser(test.address, test.size); got != test.want {
			t.Errorf("IsUser(%#x, %#x) = %v", test.address, test.size, got)
		}
	}
}
