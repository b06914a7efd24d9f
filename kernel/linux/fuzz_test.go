//go:build linux

package linux

import (
	"encoding/binary"
	pathpkg "path"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// resolves reports whether a path can be followed when nothing is packed, so
// that the root is the only directory which ".." can leave.
func resolves(path string) bool {
	atRoot := true
	for name := range strings.SplitSeq(path, "/") {
		if name == ".." && !atRoot {
			return false
		}
		atRoot = atRoot && (name == "" || name == "." || name == "..")
	}
	return path != ""
}

// FuzzCommand compares the reading of a packed command, and so of paths, with the library's.
func FuzzCommand(f *testing.F) {
	for _, dir := range []string{"/a/../b/.", "../..//c", strings.Repeat("/long", abi.MaxPath/5)} {
		packed, err := (&abi.Command{Dir: dir, Path: "/bin//x", Args: []string{"x", ""}, Env: []string{"A=b"}, Affinity: 5}).Pack()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		var c command
		err := c.parse(commandSource{kernel: packed})
		var header abi.CommandHeader
		size, short := binary.Decode(packed, binary.LittleEndian, &header)
		parts := strings.SplitN(string(packed[size:]), "\x00", 3)
		sound := short == nil && len(parts) == 3 && resolves(parts[0]) && resolves(parts[1]) && int(header.Args)+int(header.Env) <= len(packed)-size
		switch {
		case err == unix.E2BIG && len(packed) > abi.MaxCommand, err == unix.ENAMETOOLONG && len(packed) >= abi.MaxPath:
		case (err == 0) != sound:
			t.Errorf("got errno %d for a command that is sound: %t", err, sound)
		case sound && (c.CommandHeader != header || c.dir.String() != pathpkg.Join("/", parts[0]) ||
			c.path.String() != pathpkg.Join("/", parts[1]) || string(c.rest.kernel) != parts[2]):
			t.Errorf("got %+v, %q, %q and %q", c.CommandHeader, c.dir.String(), c.path.String(), c.rest.kernel)
		}
	})
}
