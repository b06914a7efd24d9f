package flash

import (
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

var host = sysfs{root: "/"}

func inspectDevice(path string, info fs.FileInfo) (Disk, error) {
	if info.Mode().Type() != fs.ModeDevice {
		return Disk{}, errNoDisk
	}
	number := uint64(info.Sys().(*syscall.Stat_t).Rdev)
	return host.disk(path, fmt.Sprintf("%d:%d", unix.Major(number), unix.Minor(number)))
}

func fileUses(file fs.FileInfo) ([]use, error) { return host.loopUses(file) }

func (d device) settle() error {
	if err := d.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(d.Fd()), 0, 0, unix.FADV_DONTNEED)
}
