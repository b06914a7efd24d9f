package archive

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
)

// files has names and data of every length modulo four.
var files = []Entry{
	{Name: "bin", Mode: cpio.S_IFDIR | 0o755},
	{Name: "bin/shell", Mode: cpio.S_IFREG | 0o755, ModTime: 0xfedcba98, Data: []byte("\x7fELF\x00")},
	{Name: "cd", Mode: cpio.S_IFREG | 0o644, ModTime: 1, Data: []byte("TRAILER!!!")},
	{Name: "cdef", Mode: cpio.S_IFREG | 0o600, Data: []byte("070")},
	{Name: "empty", Mode: cpio.S_IFREG | 0o444},
}

func pack(t testing.TB) Archive {
	var packed bytes.Buffer
	w := cpio.Newc.Writer(&packed)
	for _, f := range files {
		if err := w.WriteRecord(cpio.StaticRecord(f.Data, cpio.Info{Name: f.Name, Mode: uint64(f.Mode), MTime: uint64(f.ModTime)})); err != nil {
			t.Fatal(err)
		}
	}
	if err := cpio.WriteTrailer(w); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func list(a Archive) (entries []Entry) {
	for e, ok := a.At(0); ok; e, ok = a.At(e.Next) {
		entries = append(entries, e)
	}
	return entries
}

func same(a, b Entry) bool {
	return a.Name == b.Name && a.Mode == b.Mode && a.ModTime == b.ModTime && bytes.Equal(a.Data, b.Data)
}

func TestReadsWhatURootWrites(t *testing.T) {
	a := pack(t)
	if got := list(a); !slices.EqualFunc(got, files, same) {
		t.Errorf("got %+v", got)
	}
	for _, want := range files {
		found, _ := indexOf(a).Find("", want.Name)
		if again, _ := a.At(found.Offset); !same(found, want) || !same(again, want) {
			t.Errorf("Find(%q) = %+v, and at its offset is %+v", want.Name, found, again)
		}
	}
	for _, name := range []string{"", "/bin", "bin/", "bin/she", trailer} {
		if e, ok := indexOf(a).Find("", name); ok {
			t.Errorf("Find(%q) = %+v", name, e)
		}
	}
}

func TestFindKeepsItsArgumentOffTheHeap(t *testing.T) {
	x := indexOf(pack(t))
	if allocations := testing.AllocsPerRun(10, func() {
		name := [...]byte{'b', 'i', 'n'}
		x.Find("", string(name[:]))
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestDamageEndsTheArchive(t *testing.T) {
	second := list(pack(t))[1]
	for _, test := range []struct {
		name   string
		offset int
		text   string
	}{
		{"magic", 0, "070707"},
		{"mode", 14, "0000000g"},
		{"time", 46, "-0000001"},
		{"data too long", 54, "FFFFFFFF"},
		{"no name", 94, "00000000"},
		{"name too long", 94, "ffffffff"},
		{"name without its NUL", 110, strings.Repeat("x", 10)},
	} {
		a := pack(t)
		copy(a[second.Offset+test.offset:], test.text)
		if got := list(a); len(got) != 1 {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
	for size := range second.Next - 3 {
		if e, ok := pack(t)[:size:size].At(second.Offset); ok {
			t.Errorf("cut to %d bytes: got %+v", size, e)
		}
	}
}
