package archive

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
)

// FuzzAt checks that each entry is what its own bytes say, and that Find finds it.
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
		for _, e := range list(a) {
			if found, ok := a.Find(e.Name); !ok || found.Name != e.Name || found.Offset > e.Offset {
				t.Errorf("Find(%q) = %+v, want the first of that name", e.Name, found)
			}
		}
	})
}
