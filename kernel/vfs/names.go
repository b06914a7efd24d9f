//go:build linux

package vfs

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file makes, moves and removes names. Where several errors apply, it gives the one that Linux does.

// typeAt returns the type of what is at a place.
func (ns *Namespace) typeAt(p *Place) (Mode, unix.Errno) {
	n, err := ns.step(p.Dir, p.Name)
	n.Unref()
	return n.kind, err
}

// unlessRemoved returns a refusal of a name in a directory, or ENOENT if that has been removed.
func (dir Inode) unlessRemoved(refusal unix.Errno) unix.Errno {
	if s, err := dir.Stat(); err == 0 && s.Links == 0 {
		return unix.ENOENT
	}
	return refusal
}

// refuseNew says why nothing can be made at a place, unless its file system is the one to say.
func (ns *Namespace) refuseNew(p *Place, isDir bool) unix.Errno {
	switch {
	case !p.ordinary() || p.Dir.mountAt(p.Name) != nil:
		return unix.EEXIST
	case len(p.Name) > abi.MaxName:
		return p.Dir.unlessRemoved(unix.ENAMETOOLONG)
	case !p.Dir.volume.ReadOnly && (isDir || !p.wantsDir):
		return 0
	}
	switch _, err := ns.typeAt(p); {
	case err != unix.ENOENT:
		return cmp.Or(err, unix.EEXIST)
	case p.wantsDir && !isDir:
		return unix.ENOENT
	}
	return unix.EROFS
}

// Make makes a directory, a FIFO, an empty file or a symbolic link. Only the last has a target.
func (ns *Namespace) Make(p Place, mode Mode, target string) unix.Errno {
	if err := ns.refuseNew(&p, mode.IsDir()); err != 0 {
		return err
	}
	return p.Dir.volume.FS.Make(p.Dir.handle, p.Name, mode, target)
}

// Link gives an inode another name.
func (ns *Namespace) Link(n Inode, p Place) unix.Errno {
	if err := ns.refuseNew(&p, false); err != 0 {
		return err
	}
	if n.volume == p.Dir.volume && !n.kind.IsDir() {
		return n.volume.FS.Link(n.handle, p.Dir.handle, p.Name)
	}
	switch _, err := ns.typeAt(&p); {
	case err != unix.ENOENT:
		return cmp.Or(err, unix.EEXIST)
	case n.volume != p.Dir.volume:
		return p.Dir.unlessRemoved(unix.EXDEV)
	}
	return p.Dir.unlessRemoved(unix.EPERM)
}

// refuseChange says why an ordinary name cannot be removed or replaced, unless its file system is the one to say.
func (ns *Namespace) refuseChange(p *Place) unix.Errno {
	if len(p.Name) > abi.MaxName {
		return p.Dir.unlessRemoved(unix.ENAMETOOLONG)
	}
	m := p.Dir.mountAt(p.Name)
	switch {
	case p.Dir.volume.ReadOnly, m != nil && m.root.volume.ReadOnly:
		return unix.EROFS
	case m != nil:
		return unix.EBUSY
	}
	return 0
}

// Unlink removes a name that is not a directory's.
func (ns *Namespace) Unlink(p Place) unix.Errno {
	if !p.ordinary() {
		return unix.EISDIR
	}
	refusal := ns.refuseChange(&p)
	if refusal == 0 && !p.wantsDir {
		return p.Dir.volume.FS.Remove(p.Dir.handle, p.Name, false)
	}
	switch kind, err := ns.typeAt(&p); {
	case err != 0:
		return err
	case kind.IsDir() && refusal != unix.EROFS:
		return unix.EISDIR
	}
	return cmp.Or(refusal, unix.ENOTDIR)
}

// RemoveDir removes an empty directory.
func (ns *Namespace) RemoveDir(p Place) unix.Errno {
	switch p.Name {
	case "":
		return unix.EBUSY
	case ".":
		return unix.EINVAL
	case "..":
		return unix.ENOTEMPTY
	}
	if refusal := ns.refuseChange(&p); refusal != 0 {
		_, err := ns.typeAt(&p)
		return cmp.Or(err, refusal)
	}
	return p.Dir.volume.FS.Remove(p.Dir.handle, p.Name, true)
}

// Rename moves a name. Unless it replaces, a name that is taken is EEXIST.
func (ns *Namespace) Rename(from, to Place, replaces bool) unix.Errno {
	switch {
	case from.Dir.volume != to.Dir.volume:
		return unix.EXDEV
	case from.ordinary() && !to.ordinary() && !replaces:
		return unix.EEXIST
	case !from.ordinary() || !to.ordinary():
		return unix.EBUSY
	}
	if refusal := cmp.Or(ns.refuseChange(&from), ns.refuseChange(&to)); refusal != 0 || from.wantsDir || to.wantsDir {
		kind, err := ns.typeAt(&from)
		if err != 0 || refusal != 0 {
			return cmp.Or(err, refusal)
		}
		if !kind.IsDir() {
			if _, err := ns.typeAt(&to); err == 0 && !replaces {
				return unix.EEXIST
			}
			return unix.ENOTDIR
		}
	}
	return from.Dir.volume.FS.Rename(from.Dir.handle, from.Name, to.Dir.handle, to.Name, replaces)
}
