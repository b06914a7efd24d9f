//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

// These are the checks of files and sockets.

func checkLinks() {
	dir := guest.Must(os.MkdirTemp("", ""))
	defer os.RemoveAll(dir)
	link := func(i int) string { return fmt.Sprint(dir, "/", i) }
	guest.Check(os.Mkdir(link(0), 0o777))
	for i := range abi.MaxLinks + 1 {
		guest.Check(os.Symlink(fmt.Sprint(i), link(i+1)))
	}
	want("the longest chain of links", unix.Access(link(abi.MaxLinks), 0), nil)
	refused("a link too many", unix.Access(link(abi.MaxLinks+1), 0), unix.ELOOP)
}

func checkDepth() {
	guest.Check(os.Mkdir("/tmp/moved", 0o777))
	path := "/tmp"
	for range abi.MaxRenameDepth - 1 {
		path += "/d"
		guest.Check(os.Mkdir(path, 0o777))
	}
	guest.Check(os.Mkdir(path+"/d", 0o777))
	refused("a move to a level too deep", unix.Rename("/tmp/moved", path+"/d/moved"), unix.ENAMETOOLONG)
	want("a move to the deepest level", unix.Rename("/tmp/moved", path+"/moved"), nil)
	guest.Check(os.Remove(path + "/moved"))
	for path += "/d"; path != "/tmp"; path = path[:len(path)-len("/d")] {
		guest.Check(os.Remove(path))
	}
}

func checkSpace() {
	const piece = 64 << 10
	file, most := guest.Must(unix.Open("/tmp/full", unix.O_WRONLY|unix.O_CREAT, 0o666)), int(guest.System().TotalMemory/abi.MemoryFilesShare)
	written, data := 0, make([]byte, piece)
	err := repeat(func(int) error {
		n, err := unix.Write(file, data)
		written += max(n, 0)
		return err
	})
	refused("a write too many", err, unix.ENOSPC)
	want(fmt.Sprintf("that %d bytes are within 2%% of %d", written, most), written <= most && written > most/100*98, true)
	guest.Check(unix.Ftruncate(file, 0))
	want("a write after a truncation", errorOf(unix.Pwrite(file, data, 0)), nil)
	guest.Check(unix.Unlink("/tmp/full"))
}

func checkPassedFiles() {
	pair := guest.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0))
	pass := func(n int) error {
		return unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(slices.Repeat([]int{unix.Stdout}, n)...), nil, 0)
	}
	refused("a descriptor too many in a message", pass(abi.MaxPassedFiles+1), unix.EINVAL)
	want("the most descriptors in a message", pass(abi.MaxPassedFiles), nil)
}

func checkSocketBuffer() {
	socket := guest.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
	for _, option := range []int{unix.SO_SNDBUF, unix.SO_RCVBUF} {
		guest.Check(unix.SetsockoptInt(socket, unix.SOL_SOCKET, option, 2*abi.MaxSocketBuffer))
		want("the largest buffer", guest.Must(unix.GetsockoptInt(socket, unix.SOL_SOCKET, option)), abi.MaxSocketBuffer)
	}
}
