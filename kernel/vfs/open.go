//go:build linux

package vfs

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/mem"
)

// Open is open(2). If it creates a file, that gets the given permissions.
func (ns *Namespace) Open(from Inode, p *Path, flags int, permissions Mode) (*File, unix.Errno) {
	if flags&unix.O_PATH != 0 {
		flags &= unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW
	}
	creates := flags&unix.O_CREAT != 0
	exclusive, temporary := creates && flags&unix.O_EXCL != 0, flags&unix.O_TMPFILE == unix.O_TMPFILE
	if creates && flags&unix.O_DIRECTORY != 0 || temporary && flags&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, unix.EINVAL
	}
	var vacant Place
	found, err := ns.resolve(from, p, Follow(flags&unix.O_NOFOLLOW == 0 && !exclusive), creates, &vacant)
	if err != 0 {
		return nil, err
	}
	if !found.Exists() {
		defer vacant.Dir.Unref()
		return ns.openVacant(vacant, flags, permissions, p.tier)
	}
	var f *File
	switch {
	case exclusive:
		err = unix.EEXIST
	case temporary && found.kind.IsDir():
		f, err = found.create("", flags, permissions, p.tier)
	default:
		f, err = found.Open(flags, p.tier)
	}
	found.Unref()
	return f, err
}

// openVacant opens a name that was missing a moment ago.
func (ns *Namespace) openVacant(p Place, flags int, permissions Mode, tier mem.Tier) (*File, unix.Errno) {
	if flags&unix.O_CREAT == 0 {
		return nil, unix.ENOENT
	}
	for {
		f, err := p.Dir.create(p.Name, flags, permissions, tier)
		if err != unix.EEXIST || flags&unix.O_EXCL != 0 {
			return f, err
		}
		// Someone else has just made it.
		found, err := ns.step(p.Dir, p.Name)
		if err == 0 {
			f, err = found.Open(flags, tier)
			found.Unref()
		}
		if err != unix.ENOENT {
			return f, err
		}
	}
}

// create makes a file in the directory dir, and opens it.
func (dir Inode) create(name string, flags int, permissions Mode, tier mem.Tier) (*File, unix.Errno) {
	if dir.volume.ReadOnly {
		return nil, unix.EROFS
	}
	f := inodeFiles.New(tier)
	if f == nil {
		return nil, unix.ENOMEM
	}
	opened, err := dir.volume.FS.Create(dir.handle, name, unix.S_IFREG|permissions, flags&unix.O_ACCMODE, tier)
	if err != 0 {
		inodeFiles.Delete(f)
		return nil, err
	}
	f.initInode(Inode{volume: dir.volume, handle: opened.Inode, kind: unix.S_IFREG}, flags)
	f.state = opened.State
	return &f.File, 0
}

// Open opens n, with the flags of open(2).
func (n Inode) Open(flags int, tier mem.Tier) (*File, unix.Errno) {
	writes := flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0
	switch {
	case flags&unix.O_DIRECTORY != 0 && !n.kind.IsDir():
		return nil, unix.ENOTDIR
	case n.volume == &unnamed && n.kind == unix.S_IFSOCK: // a file that held it open could be sent through it
		return nil, unix.ENXIO
	case flags&unix.O_PATH != 0:
		return n.openPathOnly(tier)
	case n.kind.IsLink():
		return nil, unix.ELOOP
	case n.kind.IsDir() && (writes || flags&unix.O_CREAT != 0):
		return nil, unix.EISDIR
	case n.volume == &unnamed:
		return fileOf(n.handle).reopen(flags, tier)
	case n.kind == unix.S_IFIFO:
		return n.openFIFO(flags, tier)
	case n.kind == unix.S_IFCHR:
		return n.openDevice(flags, tier)
	case !n.holdsData():
		return nil, unix.ENXIO
	case writes && n.volume.ReadOnly:
		return nil, unix.EROFS
	case writes && n.isRunning():
		return nil, unix.ETXTBSY
	}
	return n.openData(flags, tier)
}

func (n Inode) openData(flags int, tier mem.Tier) (*File, unix.Errno) {
	f := inodeFiles.New(tier)
	if f == nil {
		return nil, unix.ENOMEM
	}
	state, err := n.volume.FS.Open(n.handle, flags&unix.O_ACCMODE, tier)
	if err != 0 {
		inodeFiles.Delete(f)
		return nil, err
	}
	f.initInode(n.Ref(), flags)
	f.state = state
	if flags&unix.O_TRUNC != 0 {
		// Only a file that is open for writing can be truncated through its state.
		err = n.change(stateIf(f.writes(), state), Change{Set: SetSize})
	}
	if err != 0 {
		f.Unref()
		return nil, err
	}
	return &f.File, 0
}

func stateIf(usable bool, state OpenState) OpenState {
	if usable {
		return state
	}
	return 0
}
