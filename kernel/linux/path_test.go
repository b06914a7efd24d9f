//go:build linux

package linux

import (
	"bytes"
	pathpkg "path"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
)

// followString is follow for a string in a program's memory, whose end is a fault.
func (p *path) followString(s string) errno {
	return p.follow(func() (b byte, err errno) {
		if s == "" {
			return 0, unix.EFAULT
		}
		b, s = s[0], s[1:]
		return b, 0
	})
}

// packFiles makes these the packed files, until the test ends. They must be sorted.
func packFiles(t *testing.T, records ...cpio.Record) {
	var files bytes.Buffer
	if err := cpio.WriteRecords(cpio.Newc.Writer(&files), append(records, cpio.TrailerRecord)); err != nil {
		t.Fatal(err)
	}
	packed = archive.Archive(files.Bytes()).Index(make([]uint32, len(records)))
	t.Cleanup(func() { packed = archive.Index{} })
}

func TestFollowMatchesClean(t *testing.T) {
	var nested []cpio.Record // as deep as the steps can go
	for depth := range 40 {
		nested = append(nested, cpio.Directory("a"+strings.Repeat("/a", depth), 0o755))
	}
	packFiles(t, nested...)
	paths := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"", ".", "..", "a"}), 2, 10), func(names []string) string {
		return strings.Join(names, "/")
	})
	rapid.Check(t, func(t *rapid.T) {
		var p path
		want := "/"
		for _, step := range rapid.SliceOfN(paths, 1, 4).Draw(t, "steps") {
			if want = pathpkg.Join(want, step); pathpkg.IsAbs(step) {
				want = pathpkg.Clean(step)
			}
			if err := p.followString(step + "\x00"); err != 0 || p.String() != want {
				t.Fatalf("got %q, %v; want %q", p.String(), err, want)
			}
		}
	})
}

func TestDotDotLeadsWhereItDoesOnTheHost(t *testing.T) {
	link := func(name, parent string) cpio.Record {
		return cpio.StaticRecord([]byte(parent), cpio.Info{Name: name, Mode: cpio.S_IFDIR | 0o755})
	}
	packFiles(t, cpio.Directory("dir", 0o755), cpio.StaticFile("dir/file", "text", 0o644),
		link("dir/link", "/else/where"), cpio.Directory("dir/link/in", 0o755), link("dir/top", "/"))
	for name, want := range map[string]struct {
		path string
		err  errno
	}{
		"/dir/link/../f":       {path: "/else/where/f"},
		"/dir/link/in/..":      {path: "/dir/link"},
		"/dir/link/in/../../f": {path: "/else/where/f"},
		"/dir/top/../f":        {path: "/f"},
		"/dir/.../..a":         {path: "/dir/.../..a"},
		"/dir/none/../file":    {err: unix.ENOENT},
		"/dir/file/..":         {err: unix.ENOTDIR},
	} {
		var p path
		if err := p.followString(name + "\x00"); err != want.err || err == 0 && p.String() != want.path {
			t.Errorf("%s: got %q, errno %d; want %v", name, p.String(), err, want)
		}
	}
}

func TestFollowHasLimits(t *testing.T) {
	packFiles(t, cpio.Directory("a", 0o755))
	for name, test := range map[string]struct {
		path string
		want errno
	}{
		"empty":                     {"\x00", unix.ENOENT},
		"no NUL":                    {"/a", unix.EFAULT},
		"the longest":               {"/" + strings.Repeat("a", abi.MaxPath-1) + "\x00", 0},
		"the longest, in two names": {"/" + strings.Repeat("a", abi.MaxPath-3) + "/b\x00", 0},
		"a byte more":               {"/" + strings.Repeat("a", abi.MaxPath) + "\x00", unix.ENAMETOOLONG},
		"a name more":               {"/" + strings.Repeat("a", abi.MaxPath-2) + "/b\x00", unix.ENAMETOOLONG},
		"long, but short when done": {strings.Repeat("a/../", 819) + "\x00", 0},
		"over PATH_MAX":             {strings.Repeat("/", 4096) + "\x00", unix.ENAMETOOLONG},
	} {
		if got := new(path).followString(test.path); got != test.want {
			t.Errorf("%s: got errno %d, want %d", name, got, test.want)
		}
	}
}

func TestFindSaysWhyAPathIsMissing(t *testing.T) {
	packFiles(t, cpio.Directory("dir", 0o755), cpio.StaticFile("dir/file", "text", 0o644))
	for name, want := range map[string]errno{
		"/": 0, "/dir": 0, "/dir/file": 0,
		"/di": unix.ENOENT, "/dir/none": unix.ENOENT, "/none/file": unix.ENOENT,
		"/dir/file/x": unix.ENOTDIR, "/dir/file/x/y": unix.ENOTDIR,
	} {
		var p, again path
		p.followString(name + "\x00")
		entry, err := p.find()
		if again.set(entry.Name); err != want || err == 0 && (again.String() != name || isDirectory(&entry) == (p.base() == "file")) {
			t.Errorf("%s: found %q, errno %d; want errno %d", name, entry.Name, err, want)
		}
	}
}
