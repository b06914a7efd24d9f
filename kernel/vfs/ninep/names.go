//go:build linux

package ninep

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep/protocol"
)

// This file finds, makes, moves and removes names.

func (fs *FS) Lookup(dir vfs.Handle, name string) (vfs.Handle, vfs.Mode, unix.Errno) {
	if name == ".." {
		return fs.Locate(dir).Dir, unix.S_IFDIR, 0
	}
	n, err := fs.find(inodeOf(dir), name, toUse)
	if err != 0 {
		return 0, 0, err
	}
	return n.handle(), n.kind, 0
}

func (fs *FS) Locate(h vfs.Handle) vfs.Location {
	fs.lock.Lock()
	defer fs.lock.Unlock()
	n := inodeOf(h)
	n.dir.refs.Add(1)
	return vfs.Location{Dir: n.dir.handle(), Name: n.name, Removed: n.removed}
}

// A purpose says why a name is looked up.
type purpose uint8

const (
	toUse    purpose = iota // its inode is reached by this name from now on
	toRemove                // an inode that is in use keeps the name that it has, and learns its attributes for the last time
)

// find returns a reference to the inode that has a name in a directory.
func (fs *FS) find(dir *inode, name string, why purpose) (*inode, unix.Errno) {
	writes := fs.countWrites()
	var qid protocol.QID
	path, err := fs.newFid(func(found protocol.Fid) unix.Errno {
		return dir.withPath(func(path *fid) (err unix.Errno) {
			qid, err = fs.host.Walk(path.number, found, name)
			return err
		})
	})
	if err != 0 {
		return nil, err
	}
	defer fs.unrefFid(path)

	// Most names on a path are directories, and the walk has said enough about those.
	s := vfs.Stat{ID: vfs.InodeID(qid.ID), Mode: unix.S_IFDIR}
	described := qid.Type&protocol.IsDir == 0 || why == toRemove
	if described {
		attr, err := fs.host.GetAttr(path.number)
		if err != 0 {
			return nil, err
		}
		s = statOf(&attr)
	}
	n, err := fs.adopt(s.ID, s.Mode.Type(), path, dir, name, why)
	if err == 0 && described {
		fs.remember(n, s, writes)
	}
	return n, err
}

// adopt returns a reference to the inode with an id, which a fid has just reached by a name in a directory.
func (fs *FS) adopt(id vfs.InodeID, kind vfs.Mode, path *fid, dir *inode, name string, why purpose) (*inode, unix.Errno) {
	spare := fs.newInode(uint64(id), kind)
	if spare == nil {
		return nil, unix.ENOMEM
	}
	var oldDir *inode
	var oldPath *fid
	fs.lock.Lock()
	n := fs.table.intern(spare)
	if n == spare || why == toUse {
		var placed bool
		if oldDir, placed = n.place(dir, name); placed {
			oldPath, n.path = n.path, path.ref()
		}
	}
	fs.lock.Unlock()
	if n != spare {
		inodes.Delete(spare)
	}
	fs.unrefFid(oldPath)
	oldDir.unref()
	return n, 0
}

func (fs *FS) ReadLink(link vfs.Handle, p []byte) (length int, err unix.Errno) {
	err = inodeOf(link).withPath(func(path *fid) (err unix.Errno) {
		length, err = fs.host.ReadLink(path.number, p)
		return err
	})
	return length, err
}

func (fs *FS) Make(dir vfs.Handle, name string, mode vfs.Mode, target string) unix.Errno {
	return inodeOf(dir).withPath(func(dir *fid) unix.Errno {
		switch mode.Type() {
		case unix.S_IFDIR:
			return fs.host.Mkdir(dir.number, name, uint32(mode&vfs.Permissions))
		case unix.S_IFLNK:
			return fs.host.Symlink(dir.number, name, target)
		case unix.S_IFREG, unix.S_IFIFO, unix.S_IFSOCK:
			return fs.host.Mknod(dir.number, name, uint32(mode))
		}
		return unix.EPERM
	})
}

// Link is ESTALE if the file or the directory has lost its name since the lookup, as Open is.
func (fs *FS) Link(h, dir vfs.Handle, name string) unix.Errno {
	n := inodeOf(h)
	err := n.withPath(func(path *fid) unix.Errno {
		if _, err := n.describe(path); err != 0 {
			return err
		}
		return inodeOf(dir).withPath(func(dir *fid) unix.Errno { return fs.host.Link(path.number, dir.number, name) })
	})
	return gone(err, unix.ESTALE)
}

func (fs *FS) Remove(h vfs.Handle, name string, isDir bool) unix.Errno {
	dir := inodeOf(h)
	n, err := fs.find(dir, name, toRemove)
	if err != 0 {
		return err
	}
	defer n.unref()
	if n.kind.IsDir() && !isDir {
		return unix.EISDIR // which not every host says
	}
	if err := dir.withPath(func(path *fid) unix.Errno { return fs.host.Remove(path.number, name, isDir) }); err != 0 {
		return err
	}
	fs.lock.Lock()
	fs.table.unlink(n, dir, name)
	fs.lock.Unlock()
	return 0
}

func (fs *FS) Rename(fromHandle vfs.Handle, from string, toHandle vfs.Handle, to string, replaces bool) unix.Errno {
	fromDir, toDir := inodeOf(fromHandle), inodeOf(toHandle)
	moved, err := fs.find(fromDir, from, toUse)
	if err != 0 {
		return err
	}
	defer moved.unref()
	replaced, err := fs.find(toDir, to, toRemove)
	defer replaced.unref()
	switch {
	case err != 0 && err != unix.ENOENT:
		return err
	case !replaces && replaced != nil:
		return unix.EEXIST
	case !replaces:
		return unix.EINVAL // 9P cannot promise that the name stays free. Linux says the same
	case replaced == moved:
		return 0
	}
	err = fromDir.withPath(func(fromPath *fid) unix.Errno {
		return toDir.withPath(func(toPath *fid) unix.Errno { return fs.host.Rename(fromPath.number, from, toPath.number, to) })
	})
	if err != 0 {
		return err
	}
	// The host has changed the paths of its fids.
	fs.lock.Lock()
	if replaced != nil {
		fs.table.unlink(replaced, toDir, to)
	}
	oldDir, _ := moved.place(toDir, to)
	fs.lock.Unlock()
	oldDir.unref()
	return 0
}
