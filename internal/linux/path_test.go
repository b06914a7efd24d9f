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

func TestFollowMatchesClean(t *testing.T) {
	paths := rapid.StringOfN(rapid.SampledFrom([]rune("//..a")), 1, 20, -1)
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

func TestFollowHasLimits(t *testing.T) {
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
	var files bytes.Buffer
	if err := cpio.WriteRecords(cpio.Newc.Writer(&files), []cpio.Record{
		cpio.Directory("dir", 0o755), cpio.StaticFile("dir/file", "text", 0o644), cpio.TrailerRecord,
	}); err != nil {
		t.Fatal(err)
	}
	packed = archive.Archive(files.Bytes()).Index(make([]uint32, 2))
	t.Cleanup(func() { packed = archive.Index{} })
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
