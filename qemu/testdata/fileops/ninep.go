//go:build linux

package main

import "golang.org/x/sys/unix"

// This file is what -9p leaves out, which is where a shared folder differs from Linux:
//
//   - fallocate and RENAME_NOREPLACE, for which 9P has no request;
//   - ftruncate and fchmod of a file that has lost a name since it was opened. QEMU does them by path.

func (p *player) renameFlags() uint {
	if p.ninep {
		return 0
	}
	return uint(p.flags(4, unix.RENAME_NOREPLACE))
}

// takeName does something that removes or replaces a name, and notes which descriptors have that file open.
func (p *player) takeName(dir int, path string, do func() error) error {
	var named, open unix.Stat_t
	existed := p.ninep && unix.Fstatat(dir, path, &named, unix.AT_SYMLINK_NOFOLLOW) == nil
	if err := do(); err != nil || !existed {
		return err
	}
	for _, fd := range p.open {
		if unix.Fstat(fd, &open) == nil && open.Ino == named.Ino {
			p.lostName[fd] = true
		}
	}
	return nil
}

// namedFD is fd, or -1 if its file has lost a name.
func (p *player) namedFD() int {
	if fd := p.fd(); !p.lostName[fd] {
		return fd
	}
	return -1
}
