//go:build linux

package linux

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that read and change what is known of an inode.

const sectorSize = 512 // the unit of st_blocks

// fstat(fd, status) describes an open file.
func fstat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withAnyFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		s, err := f.Stat()
		if err != 0 {
			return 0, err
		}
		return 0, storeStat(a[1], &s)
	})
}

func storeStat(address uintptr, s *vfs.Stat) unix.Errno {
	return vm.Store(address, &unix.Stat_t{
		Dev: uint64(s.Volume), Ino: uint64(s.ID), Mode: uint32(s.Mode), Nlink: linkCount(s.Links), Uid: s.Owner, Gid: s.Group, Rdev: uint64(s.Device),
		Size: s.Size, Blksize: arch.PageSize, Blocks: (s.Used + sectorSize - 1) / sectorSize, Atim: s.Accessed, Mtim: s.Modified, Ctim: s.Changed,
	})
}

// statAt describes what a path leads to.
func statAt(t *proc.Thread, p pathArg, flags int) (s vfs.Stat, err unix.Errno) {
	err = p.withInode(t, flags&^(unix.AT_NO_AUTOMOUNT|unix.AT_STATX_FORCE_SYNC|unix.AT_STATX_DONT_SYNC), func(n vfs.Inode) (err unix.Errno) {
		s, err = n.Stat()
		return err
	})
	return s, err
}

// newfstatat(directory, path, status, flags) describes a file.
func fstatat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	s, err := statAt(t, a.path(0), a.int(3))
	if err != 0 {
		return 0, err
	}
	return 0, storeStat(a[2], &s)
}

// statx(directory, path, flags, mask, status) gives the same fields, and no others.
func statx(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	s, err := statAt(t, a.path(0), a.int(2))
	if err != 0 {
		return 0, err
	}
	stamp := func(t unix.Timespec) unix.StatxTimestamp {
		return unix.StatxTimestamp{Sec: t.Sec, Nsec: uint32(t.Nsec)}
	}
	return 0, vm.Store(a[4], &unix.Statx_t{
		Mask: unix.STATX_BASIC_STATS, Blksize: arch.PageSize, Nlink: s.Links, Uid: s.Owner, Gid: s.Group, Mode: uint16(s.Mode),
		Ino: uint64(s.ID), Size: uint64(s.Size), Blocks: uint64(s.Used+sectorSize-1) / sectorSize,
		Atime: stamp(s.Accessed), Mtime: stamp(s.Modified), Ctime: stamp(s.Changed),
		Rdev_major: unix.Major(uint64(s.Device)), Rdev_minor: unix.Minor(uint64(s.Device)), Dev_minor: uint32(s.Volume),
	})
}

// statfs(path, status) describes a file system, and says how much room it has.
func statfs(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, pathArg{unix.AT_FDCWD, a[0]}.withInode(t, 0, func(n vfs.Inode) unix.Errno { return storeSpace(a[1], n) })
}

// fstatfs(fd, status) does so for an open file's.
func fstatfs(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withAnyFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		n := f.Inode()
		defer n.Unref()
		return 0, storeSpace(a[1], n)
	})
}

func storeSpace(address uintptr, n vfs.Inode) unix.Errno {
	s, readOnly, err := n.Space()
	if err != 0 {
		return err
	}
	const block = arch.PageSize
	return vm.Store(address, &unix.Statfs_t{
		Type: int64(s.Magic), Bsize: block, Frsize: block, Blocks: s.Bytes / block, Bfree: s.FreeBytes / block, Bavail: s.FreeBytes / block,
		Files: s.Inodes, Ffree: s.FreeInodes, Namelen: abi.MaxName, Flags: flagIf[int64](readOnly, unix.ST_RDONLY),
	})
}

// faccessat(directory, path, mode) says whether a file may be read, written or run.
func faccessat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return faccessat2(t, &args{a[0], a[1], a[2]})
}

// faccessat2(directory, path, mode, flags) does the same, with flags.
func faccessat2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(2)&^(unix.R_OK|unix.W_OK|unix.X_OK) != 0 {
		return 0, unix.EINVAL
	}
	return 0, a.path(0).withInode(t, a.int(3)&^unix.AT_EACCESS, func(n vfs.Inode) unix.Errno { return n.Access(a.int(2)) })
}

func changeAt(t *proc.Thread, p pathArg, flags int, c vfs.Change) (uintptr, unix.Errno) {
	return 0, explained(p.withInode(t, flags, func(n vfs.Inode) unix.Errno { return n.Change(c) }))
}

func changeOpen(t *proc.Thread, fd vfs.FD, c vfs.Change) (uintptr, unix.Errno) {
	return withFile(t, fd, func(f *vfs.File) (uintptr, unix.Errno) { return 0, explained(f.Change(c)) })
}

func modeChange(mode uintptr) vfs.Change {
	return vfs.Change{Set: vfs.SetMode, Mode: vfs.Mode(mode) & vfs.Permissions}
}

// fchmod(fd, mode) sets an open file's permissions. Only whether a file may be run depends on them.
func fchmod(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return changeOpen(t, a.fd(0), modeChange(a[1]))
}

// fchmodat(directory, path, mode) sets a file's.
func fchmodat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return changeAt(t, a.path(0), 0, modeChange(a[2]))
}

// fchmodat2(directory, path, mode, flags) does the same, with flags.
func fchmodat2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return changeAt(t, a.path(0), a.int(3), modeChange(a[2]))
}

// ownerChange leaves alone an id that is -1.
func ownerChange(owner, group uintptr) vfs.Change {
	c := vfs.Change{Owner: uint32(owner), Group: uint32(group)}
	c.Set = flagIf(c.Owner != math.MaxUint32, vfs.SetOwner) | flagIf(c.Group != math.MaxUint32, vfs.SetGroup)
	return c
}

// fchown(fd, owner, group) sets an open file's owner, which is only kept to be read back.
func fchown(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return changeOpen(t, a.fd(0), ownerChange(a[1], a[2]))
}

// fchownat(directory, path, owner, group, flags) sets a file's.
func fchownat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return changeAt(t, a.path(0), a.int(4), ownerChange(a[2], a[3]))
}

// utimensat(directory, path, times, flags) sets a file's times. A read of a file in memory leaves them alone.
func utimensat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	times := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if a[2] != 0 && vm.Load(&times, a[2]) != 0 {
		return 0, unix.EFAULT
	}
	return setTimes(t, a.path(0), a.int(3), times)
}

func setTimes(t *proc.Thread, p pathArg, flags int, times [2]unix.Timespec) (uintptr, unix.Errno) {
	c := vfs.Change{Accessed: times[0], Modified: times[1]}
	for i, which := range [...]vfs.Attributes{vfs.SetAccessed, vfs.SetModified} {
		switch fraction := times[i].Nsec; {
		case fraction == unix.UTIME_OMIT:
		case fraction == unix.UTIME_NOW, 0 <= fraction && fraction < 1e9:
			c.Set |= which
		default:
			return 0, unix.EINVAL
		}
	}
	switch {
	case c.Set == 0:
		return 0, 0
	case p.address == 0 && p.dir != unix.AT_FDCWD:
		return changeOpen(t, p.dir, c)
	}
	return changeAt(t, p, flags, c)
}

func sizeChange(size uintptr) vfs.Change { return vfs.Change{Set: vfs.SetSize, Size: int64(size)} }

// truncate(path, length) sets a file's size.
func truncate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if int64(a[1]) < 0 {
		return 0, unix.EINVAL
	}
	return changeAt(t, pathArg{unix.AT_FDCWD, a[0]}, 0, sizeChange(a[1]))
}

// ftruncate(fd, length) sets an open file's.
func ftruncate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if int64(a[1]) < 0 {
		return 0, unix.EINVAL
	}
	return changeOpen(t, a.fd(0), sizeChange(a[1]))
}

// getxattr(...) fails with EOPNOTSUPP: no file has extended attributes.
func xattr(*proc.Thread, *args) (uintptr, unix.Errno) { return 0, unix.EOPNOTSUPP }
