//go:build linux

package proc

import (
	"bytes"
	"testing"

	"github.com/u-root/u-root/pkg/cpio"
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/packedfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

func pack(t *testing.T, c abi.Command) []byte {
	packed, err := c.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

// mountFiles makes the machine's files /a/, /b/, /bin/ and /bin/x, until the test ends.
func mountFiles(t testing.TB) {
	records := []cpio.Record{
		cpio.Directory("a", 0o755), cpio.Directory("b", 0o755), cpio.Directory("bin", 0o755), cpio.StaticFile("bin/x", "", 0o755),
		cpio.TrailerRecord,
	}
	var files bytes.Buffer
	if err := cpio.WriteRecords(cpio.Newc.Writer(&files), records); err != nil {
		t.Fatal(err)
	}
	fs := new(packedfs.FS)
	fs.Init(files.Bytes(), make([]uint32, len(records)))
	vfs.Files.MountRoot((&vfs.Volume{FS: fs}).Root(packedfs.Root))
	t.Cleanup(func() { vfs.Files = vfs.Namespace{} })
}

func pathOf(n vfs.Inode) string {
	path, _, _ := vfs.Files.PathTo(n, make([]byte, 100))
	return string(path)
}

func TestParseReadsWhatPackWrites(t *testing.T) {
	mountFiles(t)
	var c command
	err := c.parse(commandSource{kernel: pack(t, abi.Command{Dir: "/a/../b/", Path: "/bin//x", Args: []string{"x", ""}, Env: []string{"A=b"}, Affinity: 5})})
	header := abi.CommandHeader{Affinity: 5, Args: 2, Env: 1}
	if err != 0 || c.CommandHeader != header || pathOf(c.dir) != "/b" || pathOf(c.program) != "/bin/x" || string(c.rest.kernel) != "x\x00\x00A=b\x00" {
		t.Errorf("got errno %d, %+v, %q, %q and %q", err, c.CommandHeader, pathOf(c.dir), pathOf(c.program), c.rest.kernel)
	}
}

func TestParseRefusesADamagedCommand(t *testing.T) {
	mountFiles(t)
	whole := pack(t, abi.Command{Dir: "/", Path: "/bin/x"})
	refuses := func(packed []byte, want unix.Errno) {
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
	refuses(pack(t, abi.Command{Dir: "/none", Path: "/bin/x"}), unix.ENOENT)
	refuses(pack(t, abi.Command{Dir: "/bin/x", Path: "/bin/x"}), unix.ENOTDIR)
	refuses(make([]byte, abi.MaxCommand+1), unix.E2BIG)
}
