//go:build linux

package proc

import (
	"encoding/binary"
	pathpkg "path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// resolves reports whether a path leads to one of mountFiles's directories or, if the
// file will do, to that. Whatever comes before a slash must be a directory too.
func resolves(path string, fileWillDo bool) bool {
	isDir := func(p string) bool { return slices.Contains([]string{"/", "/a", "/b", "/bin"}, pathpkg.Join("/", p)) }
	for i := range len(path) {
		if path[i] == '/' && !isDir(path[:i]) {
			return false
		}
	}
	return path != "" && (isDir(path) || fileWillDo && pathpkg.Join("/", path) == "/bin/x")
}

// FuzzCommand compares the reading of a packed command, and so of paths, with the library's.
func FuzzCommand(f *testing.F) {
	for _, dir := range []string{"/a/../b/.", "../..//bin", strings.Repeat("/long", abi.MaxPath/5)} {
		packed, err := (&abi.Command{Dir: dir, Path: "/bin//x", Args: []string{"x", ""}, Env: []string{"A=b"}, Affinity: 5}).Pack()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packed)
	}
	mountFiles(f)
	f.Fuzz(func(t *testing.T, packed []byte) {
		var c command
		err := c.parse(commandSource{kernel: packed})
		var header abi.CommandHeader
		size, short := binary.Decode(packed, binary.LittleEndian, &header)
		parts := strings.SplitN(string(packed[size:]), "\x00", 3)
		sound := short == nil && len(parts) == 3 && resolves(parts[0], false) && resolves(parts[1], true) && int(header.Args)+int(header.Env) <= len(packed)-size
		switch {
		case err == unix.E2BIG && len(packed) > abi.MaxCommand, err == unix.ENAMETOOLONG && len(packed) >= abi.MaxPath:
		case (err == 0) != sound:
			t.Errorf("got errno %d for a command that is sound: %t", err, sound)
		case sound && (c.CommandHeader != header || pathOf(c.dir) != pathpkg.Join("/", parts[0]) ||
			pathOf(c.program) != pathpkg.Join("/", parts[1]) || string(c.rest.kernel) != parts[2]):
			t.Errorf("got %+v, %q, %q and %q", c.CommandHeader, pathOf(c.dir), pathOf(c.program), c.rest.kernel)
		}
	})
}
