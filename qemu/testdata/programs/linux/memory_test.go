package linux

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	mark      = 0xa5
)

var pageSize = os.Getpagesize()

// pages is mapped memory.
type pages []byte

// markedPages maps n pages, and fills them with the mark.
func markedPages(t *testing.T, n int) pages {
	base, err := unix.MmapPtr(-1, 0, nil, uintptr(n*pageSize), readWrite, anonymous)
	check(t, err)
	p := unsafe.Slice((*byte)(base), n*pageSize)
	copy(p, bytes.Repeat([]byte{mark}, len(p)))
	return p
}

func (p pages) part(from, to int) pages { return p[from*pageSize : to*pageSize] }
func (p pages) base() unsafe.Pointer    { return unsafe.Pointer(&p[0]) }
func (p pages) unmap() error            { return unix.MunmapPtr(p.base(), uintptr(len(p))) }
func (p pages) discard() error          { return unix.Madvise(p, unix.MADV_DONTNEED) }
func (p pages) forbid() error           { return unix.Mprotect(p, unix.PROT_NONE) }
func (p pages) freeze() error           { return unix.Mprotect(p, unix.PROT_READ) }
func (p pages) thaw() error             { return unix.Mprotect(p, readWrite) }
func (p pages) replace() error          { return p.mapWith(unix.MAP_FIXED) }

func (p pages) mapWith(flag int) error {
	_, err := unix.MmapPtr(-1, 0, p.base(), uintptr(len(p)), readWrite, anonymous|flag)
	return err
}

// survey returns a letter for each page: w if it is marked and writable, r if
// it is marked and read-only, 0 if it is zeroed, and - if it cannot be read.
func (p pages) survey() string {
	var letters []byte
	for i := pageSize / 2; i < len(p); i += pageSize {
		word, letter := (*uint32)(unsafe.Pointer(&p[i])), byte('w')
		var value uint32
		switch {
		case panicOf(func() { value = atomic.LoadUint32(word) }) != nil:
			letter = '-'
		case value == 0:
			letter = '0'
		case value != mark*0x01010101:
			letter = '?'
		case panicOf(func() { atomic.StoreUint32(word, value) }) != nil:
			letter = 'r'
		}
		letters = append(letters, letter)
	}
	return string(letters)
}

func panicOf(f func()) (err runtime.Error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { err, _ = recover().(runtime.Error) }()
	f()
	return nil
}

func TestChangesTrimAndSplitAMapping(t *testing.T) {
	type step struct {
		change   func(pages) error
		from, to int
	}
	for _, test := range []struct {
		name  string
		steps []step
		want  string
	}{
		{"unmap the start", []step{{pages.unmap, 0, 2}}, "--wwww"},
		{"unmap the end", []step{{pages.unmap, 4, 6}}, "wwww--"},
		{"unmap the middle", []step{{pages.unmap, 2, 4}}, "ww--ww"},
		{"unmap across a hole", []step{{pages.unmap, 2, 3}, {pages.unmap, 1, 5}}, "w----w"},
		{"fill a hole", []step{{pages.unmap, 1, 4}, {pages.replace, 2, 4}}, "w-00ww"},
		{"protect the middle", []step{{pages.freeze, 1, 3}}, "wrrwww"},
		{"protect across a split", []step{{pages.freeze, 1, 4}, {pages.forbid, 3, 5}}, "wrr--w"},
		{"protection keeps the contents", []step{{pages.forbid, 0, 6}, {pages.thaw, 1, 3}, {pages.freeze, 4, 5}}, "-ww-r-"},
		{"DONTNEED zeroes", []step{{pages.discard, 1, 3}}, "w00www"},
		{"DONTNEED zeroes what is protected", []step{{pages.forbid, 0, 3}, {pages.discard, 2, 4}, {pages.thaw, 1, 3}}, "-w00ww"},
		{"MAP_FIXED zeroes", []step{{pages.forbid, 0, 3}, {pages.replace, 2, 5}}, "--000w"},
	} {
		p := markedPages(t, 6)
		for _, s := range test.steps {
			check(t, s.change(p.part(s.from, s.to)))
		}
		if got := p.survey(); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestChangesReachEveryPageOfALargeRange(t *testing.T) {
	const n = 1200 // over two page tables
	p := markedPages(t, n)
	check(t, p.part(1, n-1).freeze())
	check(t, p.part(2, n-2).discard())
	if got, want := p.survey(), "wr"+strings.Repeat("0", n-4)+"rw"; got != want {
		t.Errorf("got %s", got)
	}
	check(t, p.unmap())
}

func TestMemoryErrors(t *testing.T) {
	p := markedPages(t, 3)
	check(t, p.part(1, 2).unmap())
	wantError(t, "mprotect over a hole", p.thaw(), unix.ENOMEM)
	wantError(t, "madvise over a hole", p.discard(), unix.ENOMEM)
	wantError(t, "munmap off a page boundary", p[1:].unmap(), unix.EINVAL)
	wantError(t, "MAP_FIXED_NOREPLACE over a mapping", p.mapWith(unix.MAP_FIXED_NOREPLACE), unix.EEXIST)
}

// A watcher on one CPU keeps a page in its TLB while the other CPU changes it.
func TestOtherCPUSeesAChangeOnceTheCallReturns(t *testing.T) {
	cpus := twoCPUs(t)
	for _, test := range []struct {
		name   string
		change func(pages) error
		want   string
	}{
		{"munmap", pages.unmap, "-"},
		{"mprotect", pages.freeze, "r"},
		{"madvise", pages.discard, "0"},
		{"mmap", pages.replace, "0"},
	} {
		for range 5 {
			p := markedPages(t, 3).part(1, 2) // so that its hole is too small for the runtime to want
			var cached, changed atomic.Bool
			watcher := start(t, func() {
				p.survey()
				for cached.Store(true); !changed.Load(); {
				}
				if got := p.survey(); got != test.want {
					t.Errorf("after %s: got %s, want %s", test.name, got, test.want)
				}
			}, sched.CPUs{cpus[1]})
			check(t, sched.Run(func() {
				defer changed.Store(true)
				for !cached.Load() {
				}
				check(t, test.change(p))
			}, sched.CPUs{cpus[0]}))
			watcher.Wait()
		}
	}
}

var (
	nowhere *[2]int
	zero    int
)

func TestFaultsArePanics(t *testing.T) {
	p := markedPages(t, 1)
	check(t, p.freeze())
	var nothing func()
	for _, test := range []struct {
		name    string
		fault   func()
		want    string
		address unsafe.Pointer
	}{
		{"nil load", func() { zero = nowhere[1] }, "nil pointer dereference", nil},
		{"nil store", func() { nowhere[0] = 1 }, "nil pointer dereference", nil},
		{"nil call", nothing, "nil pointer dereference", nil},
		{"division", func() { zero = 1 / zero }, "divide by zero", nil},
		{"protection", func() { p[100] = 1 }, "invalid memory address", p[100:].base()},
	} {
		err := panicOf(test.fault)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
		var address uintptr
		if fault, ok := err.(interface{ Addr() uintptr }); ok {
			address = fault.Addr()
		}
		if address != uintptr(test.address) {
			t.Errorf("%s: the address is %#x, want %p", test.name, address, test.address)
		}
	}
}

// Lagom maps an executable's read-only pages straight from its image.
func TestWritingAMappedExecutableChangesOnlyThatMapping(t *testing.T) {
	f, err := os.Open(os.Args[0])
	check(t, err)
	defer f.Close()
	const size = 64 << 10
	original := make([]byte, size)
	_, err = f.ReadAt(original, 0)
	check(t, err)
	view := func() pages {
		p, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
		check(t, err)
		t.Cleanup(func() { check(t, unix.Munmap(p)) })
		if !bytes.Equal(p, original) {
			t.Fatal("the mapping differs from the file")
		}
		return p
	}
	changed, other := view(), view()
	check(t, changed.thaw())
	clear(changed)
	if view(); !bytes.Equal(other, original) {
		t.Error("another mapping has changed")
	}
	if check(t, changed.discard()); !bytes.Equal(changed, original) {
		t.Error("the changed pages did not start afresh")
	}
}

// Lagom fills a group of pages at once when the one before is full.
func TestPagesFilledAheadKeepToTheirMapping(t *testing.T) {
	const n, edge = 96, 70
	p := markedPages(t, n)
	check(t, p.discard())
	check(t, p.part(edge, n).forbid())
	copy(p.part(0, edge-1), bytes.Repeat([]byte{mark}, len(p)))
	want := strings.Repeat("w", edge-1) + "0" + strings.Repeat("-", n-edge)
	if got := p.survey(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
