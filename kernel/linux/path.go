//go:build linux

package linux

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that take a path. A relative one starts at the directory that a descriptor
// names, which may be AT_FDCWD for the working directory.

// lookUp finds the inode at a path of the program's.
func lookUp(t *proc.Thread, dir vfs.FD, address uintptr) (vfs.Inode, unix.Errno) {
	var path vfs.Path
	if err := path.Load(address); err != 0 {
		return vfs.Inode{}, err
	}
	var from vfs.Inode
	var err unix.Errno
	switch {
	case path.IsAbs():
	case dir == unix.AT_FDCWD:
		from = t.Process().Dir()
	default:
		from, err = openDir(t, dir)
	}
	if err != 0 {
		return vfs.Inode{}, err
	}
	return vfs.Files.Walk(from, path.String())
}

func openDir(t *proc.Thread, fd vfs.FD) (vfs.Inode, unix.Errno) {
	f := t.Process().Files().Get(fd)
	if f == nil {
		return vfs.Inode{}, unix.EBADF
	}
	defer f.Unref()
	return f.Dir()
}

// openat(directory, path, flags) opens a file for reading, or /dev/null.
func openat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	flags := a.int(2)
	inode, err := lookUp(t, a.fd(0), a[1])
	switch {
	case err == unix.ENOENT && flags&unix.O_CREAT != 0:
		return 0, unix.EROFS
	case err != 0:
		return 0, err
	}
	f, err := inode.Open(flags, t.Process().Tier())
	if err != 0 {
		return 0, err
	}
	return install(t, f, 0, flags&unix.O_CLOEXEC != 0)
}

// newfstatat(directory, path, status, flags) describes a file.
func fstatat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var first byte
	switch flags := a.int(3); {
	case flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_EMPTY_PATH) != 0:
		return 0, unix.EINVAL
	case flags&unix.AT_EMPTY_PATH != 0 && vm.Load(&first, a[1]) == 0 && first == 0:
		return fstat(t, &args{a[0], a[2]})
	}
	inode, err := lookUp(t, a.fd(0), a[1])
	if err != 0 {
		return 0, err
	}
	return 0, storeStat(a[2], inode.Stat())
}

// faccessat(directory, path, mode) says whether a file may be read, written or run.
func faccessat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(2)&^(unix.R_OK|unix.W_OK|unix.X_OK) != 0 {
		return 0, unix.EINVAL
	}
	inode, err := lookUp(t, a.fd(0), a[1])
	if err != 0 {
		return 0, err
	}
	return 0, inode.Access(a.int(2))
}

// failFor returns ifFound if a path exists, and otherwise why not.
func failFor(t *proc.Thread, dir vfs.FD, address uintptr, ifFound unix.Errno) unix.Errno {
	_, err := lookUp(t, dir, address)
	return cmp.Or(err, ifFound)
}

// readlinkat(directory, path, ...) fails with EINVAL: nothing is a symbolic link.
func readlinkat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, failFor(t, a.fd(0), a[1], unix.EINVAL)
}

// unlinkat(directory, path, ...) fails with EROFS if the file exists: packed files
// are read-only.
func modify(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, failFor(t, a.fd(0), a[1], unix.EROFS)
}

// mkdirat(directory, path) fails with EROFS, or with EEXIST.
func mkdirat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if err := failFor(t, a.fd(0), a[1], unix.EEXIST); err != unix.ENOENT {
		return 0, err
	}
	return 0, unix.EROFS
}

// symlinkat(target, directory, path) fails with EROFS, or with EEXIST.
func symlinkat(t *proc.Thread, a *args) (uintptr, unix.Errno) { return mkdirat(t, &args{a[1], a[2]}) }

// truncate(path, length) fails with EROFS if the file exists.
func truncate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return 0, failFor(t, unix.AT_FDCWD, a[0], unix.EROFS)
}

// getcwd(buffer, size) reads the working directory.
func getcwd(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	name := [abi.MaxPath + 1]byte{'/'} // for the root
	size := max(len(t.Process().Dir().AppendPath(name[:0])), 1) + 1
	b := a.buffer(0)
	if uintptr(size) > b.Len {
		return 0, unix.ERANGE
	}
	return uintptr(size), b.Put(name[:size])
}

// chdir(path) sets the working directory.
func chdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	dir, err := lookUp(t, unix.AT_FDCWD, a[0])
	switch {
	case err != 0:
		return 0, err
	case !dir.Stat().Mode.IsDir():
		return 0, unix.ENOTDIR
	}
	t.Process().SetDir(dir)
	return 0, 0
}

// fchdir(fd) makes an open directory the working one.
func fchdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	dir, err := openDir(t, a.fd(0))
	if err == 0 {
		t.Process().SetDir(dir)
	}
	return 0, err
}
