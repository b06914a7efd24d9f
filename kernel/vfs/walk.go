//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Place is where a path ends: a name in a directory, which may or may not have an inode by
// that name. It holds a reference to the directory, and lasts no longer than its Path.
type Place struct {
	Dir      Inode
	Name     string // empty for the root
	wantsDir bool
}

// ordinary reports whether the name is one that could be made or removed.
func (p *Place) ordinary() bool { return p.Name != "" && p.Name != "." && p.Name != ".." }

// Follow says whether a symbolic link is followed if it is the last name of a path.
type Follow bool

// The two choices.
const (
	FollowLink Follow = true
	StopAtLink Follow = false
)

// WalkToPlace follows all of a path but its last name. If the path is relative, it starts at the directory from.
func (ns *Namespace) WalkToPlace(from Inode, p *Path) (place Place, err unix.Errno) {
	err = ns.walkOn(from.Ref(), p, &place)
	return place, err
}

// walkOn is WalkToPlace, and takes over the reference to at. It sets *end in place, since to return so much costs copies.
func (ns *Namespace) walkOn(at Inode, p *Path, end *Place) unix.Errno {
	if p.done() {
		at.Unref()
		return unix.ENOENT
	}
	for {
		if p.IsAbs() {
			at.Unref()
			at = ns.Root()
		}
		name := p.next()
		if !at.kind.IsDir() {
			at.Unref()
			return unix.ENOTDIR
		}
		if p.done() {
			end.Dir, end.Name, end.wantsDir = at, name, p.wantsDir
			return 0
		}
		next, err := ns.step(at, name)
		if next.kind.IsLink() {
			next, _, err = follow(at, next, p)
		}
		at.Unref()
		if err != 0 {
			return err
		}
		at = next
	}
}

// follow takes over the reference to a link in dir, and returns where p goes on from. That is dir
// again, with the link's target put in front of p, unless the link jumps to an inode.
func follow(dir, link Inode, p *Path) (at Inode, jumped bool, err unix.Errno) {
	defer link.Unref()
	if err := p.countLink(); err != 0 {
		return Inode{}, false, err
	}
	if target, ok := link.volume.FS.Jump(link.handle); ok {
		return target, true, 0
	}
	if err := p.interrupt(link); err != 0 {
		return Inode{}, false, err
	}
	return dir.Ref(), false, 0
}

// step finds one name in a directory, and crosses into or out of a mount.
func (ns *Namespace) step(dir Inode, name string) (Inode, unix.Errno) {
	switch {
	case name == "" || name == ".":
		return dir.Ref(), 0
	case len(name) > abi.MaxName:
		return Inode{}, dir.unlessRemoved(unix.ENAMETOOLONG)
	case name == "..":
		if m := ns.mountOf(dir); m != nil {
			return m.dir.Ref(), 0
		}
	case !dir.volume.mounts.Empty(): // most volumes have none, which saves the call
		if m := dir.mountAt(name); m != nil {
			return m.root.Ref(), 0
		}
	}
	handle, kind, err := dir.volume.FS.Lookup(dir.handle, name)
	if err != 0 {
		return Inode{}, err
	}
	return Inode{volume: dir.volume, handle: handle, kind: kind.Type()}, 0
}

// resolve walks the whole of a path. It returns the inode at its end or, if only the last name is
// missing, no inode, and *place is the Place for one. To create is to stop, with EISDIR, at a name that has a slash after it.
func (ns *Namespace) resolve(from Inode, p *Path, follows Follow, creates bool, place *Place) (found Inode, err unix.Errno) {
	err = ns.walkOn(from.Ref(), p, place)
	for err == 0 {
		if creates && place.wantsDir && place.ordinary() {
			place.Dir.Unref()
			return Inode{}, unix.EISDIR
		}
		found, err = ns.step(place.Dir, place.Name)
		if err == unix.ENOENT {
			return Inode{}, 0
		}
		arrived := true
		if found.kind.IsLink() && (follows == FollowLink || place.wantsDir) {
			found, arrived, err = follow(place.Dir, found, p)
		}
		place.Dir.Unref()
		switch {
		case err != 0:
		case !arrived:
			err = ns.walkOn(found, p, place)
		case place.wantsDir && !found.kind.IsDir():
			found.Unref()
			err = unix.ENOTDIR
		default:
			return found, 0
		}
	}
	return Inode{}, err
}

// Walk returns the inode that a path leads to.
func (ns *Namespace) Walk(from Inode, p *Path, follows Follow) (Inode, unix.Errno) {
	var vacant Place
	found, err := ns.resolve(from, p, follows, false, &vacant)
	if err == 0 && !found.Exists() {
		vacant.Dir.Unref()
		err = unix.ENOENT
	}
	return found, err
}

// Find is Walk for an absolute path of the kernel's own.
func (ns *Namespace) Find(path string) (Inode, unix.Errno) {
	p := PathOf(path)
	defer p.Free()
	return ns.Walk(ns.root.root, &p, FollowLink)
}
