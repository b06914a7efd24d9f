package archive

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// FuzzAt checks that each entry is what its own bytes say, and that an Index finds it if they are sorted.
func FuzzAt(f *testing.F) {
	for _, offset := range []int{0, list(pack(f))[2].Offset, -1, 1<<63 - 1} {
		f.Add([]byte(pack(f)), offset)
	}
	f.Fuzz(func(t *testing.T, data []byte, offset int) {
		a := Archive(data)
		for e, ok := a.At(offset); ok; e, ok = a.At(e.Next) {
			if e.Next-e.Offset < headerSize+len(e.Name)+len(e.Data) || e.Next > len(a)+3 {
				t.Fatalf("%+v does not lie between its offsets", e)
			}
			own := data[e.Offset:min(e.Next, len(a))]
			if !bytes.HasPrefix(own[headerSize:], []byte(e.Name+"\x00")) || strings.Contains(e.Name, "\x00") || !bytes.Contains(own, e.Data) {
				t.Errorf("%+v is not from %q", e, own)
			}
			for index, got := range map[int]int64{fieldMode: int64(e.Mode), fieldModTime: e.ModTime, fieldDataSize: int64(len(e.Data))} {
				digits := string(own[len(magic)+index*fieldSize:][:fieldSize])
				if want, err := strconv.ParseUint(digits, 16, 32); err != nil || got != int64(want) {
					t.Errorf("%q was read as %#x", digits, got)
				}
			}
		}
		x, sorted := indexOf(a), slices.IsSortedFunc(list(a), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
		for _, e := range list(a) {
			if found, ok := x.Find("", e.Name); sorted && (!ok || found.Name != e.Name || found.Offset > e.Offset) {
				t.Errorf("Find(%q) = %+v, want the first of that name", e.Name, found)
			}
			if child, ok := x.NextIn(e.Name, offset); ok && (child.Offset < offset || !strings.HasPrefix(child.Name, e.Name)) {
				t.Errorf("NextIn(%q, %d) = %+v", e.Name, offset, child)
			}
		}
	})
}
