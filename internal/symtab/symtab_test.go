package symtab

import (
	"strings"
	"testing"
)

const text = 0xffffffff80201000

var (
	await = Location{"kernel.(*Task).Await", "kernel/wait.go", 10}
	later = Location{"kernel.(*Task).Await", "kernel/wait.go", 300}
	start = Location{"main.start", "boot/start_amd64.s", 1}
	table = Build([]Span{{text, text + 4, await}, {text + 4, text + 200, later}, {text + 256, text + 257, start}})
)

func TestLookupFindsTheSpan(t *testing.T) {
	for pc, want := range map[uintptr]Location{
		0:          {},
		text - 1:   {},
		text:       await,
		text + 3:   await,
		text + 4:   later,
		text + 199: later,
		text + 200: {},
		text + 256: start,
		text + 257: {},
	} {
		if got, ok := table.Lookup(pc); got != want || ok != (want != Location{}) {
			t.Errorf("Lookup(%#x) = %v, %v, want %v", pc, got, ok, want)
		}
	}
}

func TestTruncatedTableInventsNothing(t *testing.T) {
	for size := range len(table) {
		if got, ok := table[:size].Lookup(text + 256); ok {
			t.Errorf("the first %d bytes gave %v", size, got)
		}
	}
}

func TestLookupDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { table.Lookup(text + 256) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzLookupStaysInTheTable(f *testing.F) {
	f.Add([]byte(table), uint64(text))
	f.Add([]byte{1, 9, 0, 1, 0, 7, 1}, uint64(0)) // a name too long, and one beyond the names
	f.Fuzz(func(t *testing.T, data []byte, pc uint64) {
		got, _ := Table(data).Lookup(uintptr(pc))
		if !strings.Contains(string(data), got.Func) || !strings.Contains(string(data), got.File) {
			t.Errorf("%v is not from the table", got)
		}
	})
}
