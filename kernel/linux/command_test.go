//go:build linux

package linux

import (
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vm"
)

func pack(t *testing.T, c abi.Command) []byte {
	packed, err := c.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestParseReadsWhatPackWrites(t *testing.T) {
	packFiles(t, cpio.Directory("a", 0o755))
	var c command
	err := c.parse(commandSource{kernel: pack(t, abi.Command{Dir: "/a/../b/", Path: "/bin//x", Args: []string{"x", ""}, Env: []string{"A=b"}, Affinity: 5})})
	header := abi.CommandHeader{Affinity: 5, Args: 2, Env: 1}
	if err != 0 || c.CommandHeader != header || c.dir.String() != "/b" || c.path.String() != "/bin/x" || string(c.rest.kernel) != "x\x00\x00A=b\x00" {
		t.Errorf("got errno %d, %+v, %q, %q and %q", err, c.CommandHeader, c.dir.String(), c.path.String(), c.rest.kernel)
	}
}

func TestParseRefusesADamagedCommand(t *testing.T) {
	whole := pack(t, abi.Command{Dir: "/", Path: "/x"})
	refuses := func(packed []byte, want errno) {
		t.Helper()
		if got := new(command).parse(commandSource{kernel: packed}); got != want {
			t.Errorf("%.40q: got errno %d, want %d", packed, got, want)
		}
	}
	for n := range whole {
		refuses(whole[:n], unix.EINVAL)
	}
	refuses(append(vm.BytesOf(&abi.CommandHeader{Args: 1 << 31, Env: 1 << 31}), "/\x00/x\x00"...), unix.EINVAL)
	refuses(pack(t, abi.Command{Dir: "/"}), unix.ENOENT)
	refuses(make([]byte, abi.MaxCommand+1), unix.E2BIG)
}
