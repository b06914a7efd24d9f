package flash

import (
	"bytes"
	"fmt"
	"io/fs"
	"os/exec"

	"golang.org/x/sys/unix"
)

func inspectDevice(path string, info fs.FileInfo) (Disk, error) {
	if info.Mode()&fs.ModeDevice == 0 {
		return Disk{}, errNoDisk
	}
	description, err := diskutil("info", "-plist", path)
	if err != nil {
		return Disk{}, err
	}
	list, err := diskutil("list", "-plist")
	if err != nil {
		return Disk{}, err
	}
	return macDisk(description, list)
}

// diskutil returns that program's answer as JSON.
func diskutil(args ...string) ([]byte, error) {
	plist, err := exec.Command("/usr/sbin/diskutil", args...).Output()
	if err != nil {
		return nil, fmt.Errorf("cannot tell what disk it is: diskutil %s: %w", args[0], err)
	}
	convert := exec.Command("/usr/bin/plutil", "-convert", "json", "-o", "-", "-")
	convert.Stdin = bytes.NewReader(plist)
	return convert.Output()
}

func fileUses(fs.FileInfo) ([]use, error) { return nil, nil }

// A raw device has no cache to drop, and refuses the full flush that File.Sync asks for.
func (d device) settle() error { return unix.Fsync(int(d.Fd())) }
