//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that take a path. A relative one starts at the directory that a descriptor
// names, which may be AT_FDCWD for the working directory.

// A pathArg is a path in a program's memory, and where it starts.
type pathArg struct {
	dir     vfs.FD
	address uintptr
}

// path returns a descriptor and the path that follows it.
func (a *args) path(i int) pathArg { return pathArg{a.fd(i), a[i+1]} }

// load reads p into an empty path, whose Free must follow. If that is relative, it returns a reference to where it starts.
func (p pathArg) load(t *proc.Thread, path *vfs.Path) (from vfs.Inode, err unix.Errno) {
	if err := path.Load(p.address, t.Process().Tier()); err != 0 || path.IsAbs() || path.String() == "" {
		return vfs.Inode{}, err
	}
	from = startOf(t, p.dir)
	return from, flagIf(!from.Exists(), unix.EBADF)
}

// startOf returns a reference to the inode of a descriptor that may be AT_FDCWD, or none.
func startOf(t *proc.Thread, fd vfs.FD) vfs.Inode {
	if fd == unix.AT_FDCWD {
		return t.Process().Dir()
	}
	f := t.Process().Files().Get(fd)
	if f == nil {
		return vfs.Inode{}
	}
	defer f.Unref()
	return f.Inode()
}

// maxWalks bounds how often a call walks its path. In a shared folder, to find a file and to open, change or link it are
// separate requests. If the file is replaced in between, the second is ESTALE, and the path leads to the new one.
const maxWalks = 64

// withInode calls use with what the path leads to. It heeds AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH, and refuses other flags.
// After ESTALE, which must have changed nothing, it walks the path again.
func (p pathArg) withInode(t *proc.Thread, flags int, use func(vfs.Inode) unix.Errno) unix.Errno {
	if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	err := unix.ESTALE
	for walks := 0; err == unix.ESTALE && walks < maxWalks; walks++ {
		var n vfs.Inode
		if n, err = p.find(t, flags); err == 0 {
			err = use(n)
			n.Unref()
		}
	}
	return err
}

// find returns a reference to what the path leads to.
func (p pathArg) find(t *proc.Thread, flags int) (n vfs.Inode, err unix.Errno) {
	var path vfs.Path
	from, err := p.load(t, &path)
	switch {
	case err != 0:
	case path.String() == "" && flags&unix.AT_EMPTY_PATH != 0:
		n = startOf(t, p.dir)
		err = flagIf(!n.Exists(), unix.EBADF)
	default:
		n, err = vfs.Files.Walk(from, &path, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	}
	from.Unref()
	path.Free()
	return n, err
}

// withPlace calls use with the path's last name, and the directory that that is in.
func (p pathArg) withPlace(t *proc.Thread, use func(vfs.Place) unix.Errno) unix.Errno {
	var path vfs.Path
	var place vfs.Place
	from, err := p.load(t, &path)
	if err == 0 {
		place, err = vfs.Files.WalkToPlace(from, &path)
		from.Unref()
	}
	if err == 0 {
		err = use(place)
		place.Dir.Unref()
	}
	path.Free()
	return err
}

// open opens what the path leads to.
func (p pathArg) open(t *proc.Thread, flags int, mode vfs.Mode) (f *vfs.File, err unix.Errno) {
	var path vfs.Path
	from, err := p.load(t, &path)
	if err == 0 {
		f, err = vfs.Files.Open(from, &path, flags, mode)
		from.Unref()
	}
	path.Free()
	return f, err
}

// explained passes on the result of a change, and tells the user what to do about EROFS.
func explained(err unix.Errno) unix.Errno {
	if err == unix.EROFS {
		proc.Explain(proc.ReadOnlyPlace)
	}
	return err
}

// permissions returns those that a new inode gets, if the program asks for a mode.
func permissions(t *proc.Thread, mode uintptr) vfs.Mode {
	return vfs.Mode(mode) & vfs.Permissions &^ t.Process().Umask()
}

// openat(directory, path, flags, mode) opens or creates a file, or opens a directory, a FIFO or a device.
func openat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags, mode := a.int(2), vfs.Mode(0)
	if flags&unix.O_CREAT != 0 || flags&unix.O_TMPFILE == unix.O_TMPFILE {
		mode = permissions(t, a[3])
	}
	if t.Process().Files().Full() { // before anything is created or truncated
		return 0, tooManyFiles(t)
	}
	var f *vfs.File
	err := unix.ESTALE
	for walks := 0; err == unix.ESTALE && walks < maxWalks; walks++ {
		f, err = a.path(0).open(t, flags, mode)
	}
	if err != 0 {
		return 0, explained(err)
	}
	return install(t, f, 0, flags&unix.O_CLOEXEC != 0)
}

// memfd_create(name, flags) opens a new file in memory, which has no name and cannot be sealed.
func memfdCreate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var first byte
	if a.int(1)&^(unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING) != 0 {
		return 0, unix.EINVAL
	}
	if err := vm.Load(&first, a[0]); err != 0 {
		return 0, err
	}
	err := unix.EROFS
	var f *vfs.File
	for _, dir := range [...]string{abi.SharedMemoryDir, abi.SpareTempDir} { // the first program may have started in one
		if err == unix.EROFS || err == unix.EOPNOTSUPP {
			path := vfs.PathOf(dir)
			f, err = vfs.Files.Open(vfs.Inode{}, &path, unix.O_TMPFILE|unix.O_RDWR, 0o777)
			path.Free()
		}
	}
	if err != 0 {
		return 0, err
	}
	return install(t, f, 0, a.int(1)&unix.MFD_CLOEXEC != 0)
}

func makeAt(t *proc.Thread, p pathArg, mode vfs.Mode, target string) unix.Errno {
	return explained(p.withPlace(t, func(place vfs.Place) unix.Errno { return vfs.Files.Make(place, mode, target) }))
}

// mkdirat(directory, path, mode) makes a directory.
func mkdirat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, makeAt(t, a.path(0), unix.S_IFDIR|permissions(t, a[2])&^(unix.S_ISUID|unix.S_ISGID), "")
}

// mknodat(directory, path, mode) makes a FIFO or an empty file. A device is EPERM.
func mknodat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	switch kind := vfs.Mode(a[2]).Type(); kind {
	case 0:
		return 0, makeAt(t, a.path(0), unix.S_IFREG|permissions(t, a[2]), "")
	case unix.S_IFREG, unix.S_IFIFO:
		return 0, makeAt(t, a.path(0), kind|permissions(t, a[2]), "")
	case unix.S_IFCHR, unix.S_IFBLK, unix.S_IFSOCK, unix.S_IFDIR:
		return 0, unix.EPERM
	}
	return 0, unix.EINVAL
}

// symlinkat(target, directory, path) makes a symbolic link.
func symlinkat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var target vfs.Path
	defer target.Free()
	if err := target.Load(a[0], t.Process().Tier()); err != 0 {
		return 0, err
	}
	if target.String() == "" {
		return 0, unix.ENOENT
	}
	return 0, makeAt(t, a.path(1), unix.S_IFLNK|0o777, target.String())
}

// linkat(directory, path, newDirectory, newPath, flags) gives a file another name.
func linkat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags := a.int(4)
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return 0, unix.EINVAL
	}
	flags = flags&unix.AT_EMPTY_PATH | flagIf(flags&unix.AT_SYMLINK_FOLLOW == 0, unix.AT_SYMLINK_NOFOLLOW)
	err := a.path(0).withInode(t, flags, func(n vfs.Inode) unix.Errno {
		return a.path(2).withPlace(t, func(place vfs.Place) unix.Errno { return vfs.Files.Link(n, place) })
	})
	if err == unix.ESTALE { // it began at a file or a directory that has no name any more
		return 0, unix.ENOENT
	}
	return 0, explained(err)
}

// unlinkat(directory, path, flags) removes a name or, with AT_REMOVEDIR, an empty directory.
func unlinkat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(2)&^unix.AT_REMOVEDIR != 0 {
		return 0, unix.EINVAL
	}
	return 0, explained(a.path(0).withPlace(t, func(place vfs.Place) unix.Errno {
		if a.int(2) != 0 {
			return vfs.Files.RemoveDir(place)
		}
		return vfs.Files.Unlink(place)
	}))
}

// renameat(directory, path, newDirectory, newPath) moves a name within one file system.
func renameat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return renameat2(t, &args{a[0], a[1], a[2], a[3]})
}

// renameat2(directory, path, newDirectory, newPath, flags) does the same. Of the flags it knows RENAME_NOREPLACE.
func renameat2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(4)&^unix.RENAME_NOREPLACE != 0 {
		return 0, unix.EINVAL
	}
	return 0, explained(a.path(0).withPlace(t, func(from vfs.Place) unix.Errno {
		return a.path(2).withPlace(t, func(to vfs.Place) unix.Errno { return vfs.Files.Rename(from, to, a.int(4) == 0) })
	}))
}

// withPathRoom calls use with room for a path.
func withPathRoom(t *proc.Thread, use func(*vfs.PathRoom) unix.Errno) unix.Errno {
	room := vfs.NewPathRoom(t.Process().Tier())
	if room == nil {
		return unix.ENOMEM
	}
	defer mem.Delete(room)
	return use(room)
}

// readlinkat(directory, path, buffer, size) reads a symbolic link.
func readlinkat(t *proc.Thread, a *args) (length uintptr, err unix.Errno) {
	if a.int(3) <= 0 {
		return 0, unix.EINVAL
	}
	b := vm.Buffer{Address: a[2], Len: uintptr(a.int(3))}
	var first byte
	err = a.path(0).withInode(t, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, func(n vfs.Inode) unix.Errno {
		if !n.Type().IsLink() && vm.Load(&first, a[1]) == 0 && first == 0 {
			return unix.ENOENT
		}
		return withPathRoom(t, func(room *vfs.PathRoom) unix.Errno {
			target, err := n.ReadLink(room)
			if err != 0 {
				return err
			}
			length = uintptr(len(b.Fit(target)))
			return b.Put(target[:length])
		})
	})
	return length, err
}

// getcwd(buffer, size) reads the working directory.
func getcwd(t *proc.Thread, a *args) (length uintptr, err unix.Errno) {
	dir, b := t.Process().Dir(), a.buffer(0)
	defer dir.Unref()
	err = withPathRoom(t, func(room *vfs.PathRoom) unix.Errno {
		path, removed, err := vfs.Files.PathTo(dir, room[:len(room)-1])
		length = uintptr(len(path)) + 1
		switch {
		case err != 0:
			return err
		case removed:
			return unix.ENOENT
		case length > b.Len:
			return unix.ERANGE
		}
		room[len(room)-1] = 0
		return b.Put(path[:length])
	})
	return length, err
}

// chdir(path) sets the working directory.
func chdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, pathArg{unix.AT_FDCWD, a[0]}.withInode(t, 0, func(n vfs.Inode) unix.Errno { return enter(t, n) })
}

// fchdir(fd) makes an open directory the working one.
func fchdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withAnyFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) {
		n := f.Inode()
		defer n.Unref()
		return 0, enter(t, n)
	})
}

func enter(t *proc.Thread, dir vfs.Inode) unix.Errno {
	if !dir.Type().IsDir() {
		return unix.ENOTDIR
	}
	t.Process().SetDir(dir.Ref())
	return 0
}

// umask(mask) sets the permissions that new files do not get.
func umask(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return uintptr(t.Process().SwapUmask(vfs.Mode(a[0]) & 0o777)), 0
}
