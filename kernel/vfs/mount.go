//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/internal/tree"
)

// A Namespace is volumes joined into one tree. They are all mounted before the first
// program starts, so it needs no lock.
type Namespace struct {
	root    Mount
	byRoot  tree.Tree[Mount]
	volumes list.List[Volume]
}

// Files is the machine's one Namespace.
var Files Namespace

// A Mount makes a name in a directory of one volume lead to an inode of another. It hides
// whatever the directory has by that name, and needs nothing to be there.
type Mount struct {
	dir  Inode // for the root, itself
	name Name
	root Inode

	inPlaces, inRoots tree.Node[Mount]
}

// MountRoot makes a directory the root of an empty namespace.
func (ns *Namespace) MountRoot(root Inode) {
	ns.number(root.volume)
	root.mounted = true
	ns.root.dir, ns.root.root = root, root
	ns.byRoot.Insert(&ns.root, &ns.root.inRoots, rootBefore)
}

// Mount uses m, whose memory must last, to mount an inode that is not mounted yet. It
// replaces any mount that is there, and keeps its own references.
func (ns *Namespace) Mount(m *Mount, dir Inode, name string, root Inode) {
	ns.number(root.volume)
	if old := dir.mountAt(name); old != nil {
		dir.volume.mounts.Remove(&old.inPlaces)
		ns.byRoot.Remove(&old.inRoots)
	}
	m.dir, m.root = dir.Ref(), root.Ref()
	m.root.mounted = true
	m.name.Set(name)
	dir.volume.mounts.Insert(m, &m.inPlaces, placeBefore)
	ns.byRoot.Insert(m, &m.inRoots, rootBefore)
}

func (ns *Namespace) number(v *Volume) {
	if v.id == 0 {
		ns.volumes.Append(v, &v.link)
		v.id = unnamedID + VolumeID(ns.volumes.Len())
	}
}

func rootBefore(a, b *Mount) bool { return a.root.Before(b.root) }

func placeBefore(a, b *Mount) bool {
	return a.dir.handle < b.dir.handle || a.dir.handle == b.dir.handle && a.name.Compare(b.name.String()) < 0
}

// Root returns the directory "/".
func (ns *Namespace) Root() Inode { return ns.root.root.Ref() }

// mountAt returns the mount that has a name in a directory, or nil.
func (dir Inode) mountAt(name string) *Mount {
	return dir.volume.mounts.Find(func(m *Mount) int {
		switch {
		case m.dir.handle < dir.handle:
			return -1
		case m.dir.handle > dir.handle:
			return +1
		}
		return m.name.Compare(name)
	})
}

// mountAfter returns the mount in a directory whose name comes next after that of last, or nil. A nil last gives the first.
func (dir Inode) mountAfter(last *Mount) *Mount {
	m := dir.volume.mounts.Search(func(m *Mount) bool {
		return m.dir.handle >= dir.handle && (last == nil || placeBefore(last, m))
	})
	if m == nil || !m.dir.Is(dir) {
		return nil
	}
	return m
}

// mountOf returns the mount whose root an inode is, or nil.
func (ns *Namespace) mountOf(root Inode) *Mount {
	m := ns.byRoot.Search(func(m *Mount) bool { return !m.root.Before(root) })
	if m == nil || !m.root.Is(root) {
		return nil
	}
	return m
}

// NextMounted returns the root of the mount that comes after another's, without a reference. The zero Inode gives
// the first, and follows the last. It leaves out the mounts that only show a part of the root's own volume.
func (ns *Namespace) NextMounted(after Inode) Inode {
	if !after.Exists() {
		return ns.root.root
	}
	m := ns.byRoot.Search(func(m *Mount) bool { return m.root.volume != ns.root.root.volume && after.Before(m.root) })
	if m == nil {
		return Inode{}
	}
	return m.root
}

// Sync stores all that has been written through mappings, and returns the first error.
func (ns *Namespace) Sync() (err unix.Errno) {
	for v := range ns.volumes.All() {
		if failure := v.FS.SyncAll(); err == 0 {
			err = failure
		}
	}
	return err
}

// PathTo returns an inode's absolute path, at the end of room, and whether the inode has been removed from there.
func (ns *Namespace) PathTo(n Inode, room []byte) (path []byte, removed bool, err unix.Errno) {
	start := len(room)
	for n = n.Ref(); !n.Is(ns.root.root) && err == 0; {
		var where Location
		var dir Inode
		if m := ns.mountOf(n); m != nil {
			where.Name, dir = m.name, m.dir.Ref()
		} else if where = n.volume.FS.Locate(n.handle); where.Dir != 0 {
			dir = n.volume.Root(where.Dir)
		}
		n.Unref()
		n, removed = dir, removed || where.Removed

		name := where.Name.String()
		start -= len(name) + len("/")
		switch {
		case !dir.Exists():
			err = unix.ENOENT
		case start < 0:
			err = unix.ENAMETOOLONG
		default:
			room[start] = '/'
			copy(room[start+1:], name)
		}
	}
	n.Unref()
	if err != 0 {
		return nil, removed, err
	}
	if start == len(room) {
		start--
		room[start] = '/'
	}
	return room[start:], removed, 0
}

// Describe returns what /proc shows as the target of a link to an inode, in room.
func (ns *Namespace) Describe(n Inode, room *PathRoom) ([]byte, unix.Errno) {
	if n.volume == &unnamed {
		f, kind := fileOf(n.handle), "pipe"
		if f.isSocket() {
			kind = "socket"
		}
		return text.Append(room[:0], "%s:[%d]", kind, uint64(f.id)), 0
	}
	const suffix = " (deleted)"
	path, removed, err := ns.PathTo(n, room[:len(room)-len(suffix)])
	if err == unix.ENOENT {
		return text.Append(room[:0], "/#%s", suffix), 0
	}
	if err == 0 && removed {
		path = text.Append(path, suffix)
	}
	return path, err
}
