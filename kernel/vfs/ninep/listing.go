//go:build linux

package ninep

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
)

// A listing is the entries that an open directory has got from the host and not yet passed.
// Package vfs lets one task at a time read a directory.
type listing struct {
	room    []byte
	entries protocol.Entries
	offset  int64 // of the first of them
}

// seek drops the entries before an offset, and reports whether any are left. An entry
// stays until the next is asked for, since the program may have had no room for it.
func (l *listing) seek(offset int64) bool {
	if offset == 0 { // a program that rewinds wants to see what has changed
		return false
	}
	if first, rest, err := l.entries.Cut(); err == 0 && first.Next == offset {
		l.entries, l.offset = rest, offset
	}
	return l.offset == offset && len(l.entries) > 0
}

func (fs *FS) NextEntry(o vfs.Opened, offset int64) (vfs.DirEntry, unix.Errno) {
	const typeShift = 12 // from a dirent's type to a mode's
	file := fileOf(o)
	l := &file.listing
	// A name that is too long for the guest is left out, as "." and ".." are.
	for {
		if !l.seek(offset) {
			if err := inodeOf(o.Inode).list(file, offset); err != 0 || len(l.entries) == 0 {
				return vfs.DirEntry{}, err
			}
		}
		e, _, err := l.entries.Cut()
		switch {
		case err != 0 || e.Next == offset:
			return vfs.DirEntry{}, unix.EIO
		case e.Name != "." && e.Name != ".." && len(e.Name) <= protocol.MaxName:
			return vfs.DirEntry{Name: vfs.NameOf(e.Name), ID: vfs.InodeID(e.ID), Mode: vfs.Mode(e.Type) << typeShift, Next: e.Next}, 0
		}
		offset = e.Next
	}
}

// maxRelists bounds how often list asks again. See there.
const maxRelists = 64

// list fills an open directory's listing from an offset.
//
// QEMU reads the names and then looks at each file, and fails the whole request with ENOENT if
// one has been removed in between. So while the directory itself is there, that is no answer.
func (dir *inode) list(file *openFile, offset int64) (err unix.Errno) {
	l := &file.listing
	if l.room == nil {
		page := mem.TakePages(1, mem.Ordinary)
		if page == 0 {
			return unix.ENOMEM
		}
		l.room = page.Bytes(arch.PageSize)
	}
	l.offset, l.entries = offset, nil
	for range maxRelists {
		err = dir.withPath(func(*fid) (err unix.Errno) {
			l.entries, err = dir.fs.host.ReadDir(file.fid.number, offset, l.room)
			return err
		})
		if err != unix.ENOENT {
			return err
		}
		if s, err := dir.stat(file.fid); err != 0 || s.Links == 0 {
			return unix.ENOENT
		}
	}
	return unix.EIO
}
