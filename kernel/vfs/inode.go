//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/tree"
)

// A Volume is a FileSystem in use.
type Volume struct {
	FS       FileSystem
	Kind     string // such as "tmpfs", for /proc/self/mountinfo
	ReadOnly bool

	mounts tree.Tree[Mount] // those in its directories, by directory and then by name
	id     VolumeID
	link   list.Link[Volume]
}

// A VolumeID is st_dev.
type VolumeID uint32

// Root returns the Inode for one of v's directories, which is to be mounted.
func (v *Volume) Root(dir Handle) Inode { return Inode{volume: v, handle: dir, kind: unix.S_IFDIR} }

// An Inode is a file, a directory, a link, a FIFO or a device. Whoever gets one from a function has a
// reference to it, and must Unref that. The zero Inode is none, and Ref and Unref allow it.
type Inode struct {
	volume *Volume
	handle Handle
	kind   Mode

	// mounted is set if it came from a Mount, which keeps it for good, so that its references need no counting.
	// Every absolute path starts with one, and most cross another. The same inode may also be found without it: compare by Is.
	mounted bool
}

// Exists reports whether n is an inode at all.
func (n Inode) Exists() bool { return n.volume != nil }

// Type returns n's Mode, without its permissions.
func (n Inode) Type() Mode { return n.kind }

// Volume returns the one that n is on.
func (n Inode) Volume() *Volume { return n.volume }

// Ref adds a reference to n, and returns n. It may be called under a spin lock.
func (n Inode) Ref() Inode {
	if n.volume != nil && !n.mounted {
		n.volume.FS.Ref(n.handle)
	}
	return n
}

// Unref drops a reference. It may sleep.
func (n Inode) Unref() {
	if n.volume != nil && !n.mounted {
		n.volume.FS.Unref(n.handle)
	}
}

// Is reports whether two inodes are the same.
func (n Inode) Is(other Inode) bool { return n.volume == other.volume && n.handle == other.handle }

// Before orders inodes.
func (n Inode) Before(other Inode) bool {
	return n.volume.id < other.volume.id || n.volume == other.volume && n.handle < other.handle
}

// Stat describes n.
func (n Inode) Stat() (Stat, unix.Errno) { return n.stat(0) }

func (n Inode) stat(state OpenState) (Stat, unix.Errno) {
	s, err := n.volume.FS.Stat(Opened{n.handle, state})
	if n.volume != &unnamed {
		s.Volume = n.volume.id
	}
	return s, err
}

// Space describes n's file system, and says whether that is read-only.
func (n Inode) Space() (s Space, readOnly bool, err unix.Errno) {
	s, err = n.volume.FS.Space()
	return s, n.volume.ReadOnly, err
}

// holdsData reports whether a write to n would change its file system, as one to a device would not.
func (n Inode) holdsData() bool { return n.kind.IsRegular() || n.kind.IsDir() || n.kind.IsLink() }

// Access says why n may not be used in the ways of access(2)'s mode, or returns 0. There are
// no users, so permissions count only as they do for Linux's root.
func (n Inode) Access(how int) unix.Errno {
	s, err := n.Stat()
	switch {
	case err != 0:
		return err
	case how&unix.W_OK != 0 && n.volume.ReadOnly && n.holdsData():
		return unix.EROFS
	case how&unix.X_OK != 0 && !n.kind.IsDir() && s.Mode&0o111 == 0:
		return unix.EACCES
	}
	return 0
}

// Change sets some of n's attributes.
func (n Inode) Change(c Change) unix.Errno {
	if c.Set&SetSize != 0 {
		switch {
		case n.kind.IsDir():
			return unix.EISDIR
		case !n.kind.IsRegular():
			return unix.EINVAL
		case !n.volume.ReadOnly && n.isRunning():
			return unix.ETXTBSY
		}
	}
	return n.change(0, c)
}

func (n Inode) change(state OpenState, c Change) unix.Errno {
	switch {
	case n.volume.ReadOnly:
		return unix.EROFS
	case c.Set&SetMode != 0 && n.kind.IsLink():
		return unix.EOPNOTSUPP
	case c.Set&SetSize != 0 && c.Size > abi.MaxFileSize:
		return unix.EFBIG
	}
	return n.volume.FS.Change(Opened{n.handle, state}, c)
}

// ReadLink returns the target of a symbolic link, in room.
func (n Inode) ReadLink(room *PathRoom) ([]byte, unix.Errno) {
	if !n.kind.IsLink() {
		return nil, unix.EINVAL
	}
	if target, ok := n.volume.FS.Jump(n.handle); ok {
		defer target.Unref()
		return Files.Describe(target, room)
	}
	length, err := n.volume.FS.ReadLink(n.handle, room[:])
	return room[:length], err
}
