package archive

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
	"pgregory.net/rapid"
)

func indexOf(a Archive) *Index {
	x := a.Index(make([]uint32, a.Len()))
	return &x
}

func dirOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

func TestIndexAgreesWithReadingEveryEntry(t *testing.T) {
	// '.' and '0' sort on either side of '/'.
	paths := rapid.StringMatching(`[a.0]{1,2}(/[a.0]{1,2}){0,2}`).Filter(func(p string) bool { return cpio.Normalize(p) == p })
	rapid.Check(t, func(t *rapid.T) {
		var names []string
		for _, name := range rapid.SliceOf(paths).Draw(t, "paths") {
			for ; name != ""; name = dirOf(name) {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		names = slices.Compact(names)
		var packed bytes.Buffer
		for w, i := cpio.Newc.Writer(&packed), 0; i < len(names); i++ {
			if err := w.WriteRecord(cpio.Directory(names[i], 0o755)); err != nil {
				t.Fatal(err)
			}
		}
		x := indexOf(packed.Bytes())
		for _, dir := range append([]string{"", paths.Draw(t, "another")}, names...) {
			if e, found := x.Find("", dir); found != slices.Contains(names, dir) || found && e.Name != dir {
				t.Fatalf("Find(%q) = %q, %v", dir, e.Name, found)
			}
			parent := dirOf(dir)
			if e, found := x.Find(parent, strings.TrimPrefix(dir[len(parent):], "/")); found != slices.Contains(names, dir) || found && e.Name != dir {
				t.Fatalf("Find of %q in its parent = %q, %v", dir, e.Name, found)
			}
			var got []string
			for e, ok := x.NextIn(dir, 0); ok; e, ok = x.NextIn(dir, e.Next) {
				got = append(got, e.Name)
			}
			if want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dirOf(name) != dir }); !slices.Equal(got, want) {
				t.Fatalf("%q holds %q, want %q", dir, got, want)
			}
		}
	})
}
