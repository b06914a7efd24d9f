//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The calls that take a path. The file system is the image's archive, read-only,
// and /dev/null.

var nullEntry = archive.Entry{Name: "dev/null", Mode: unix.S_IFCHR | 0o666, Offset: -3}

// resolvePath reads a path from the program, which if relative starts at the
// directory that fd names. It also reports whether the path ended in a slash.
func (t *thread) resolvePath(p *path, fd int, address uintptr) (wantsDirectory bool, err errno) {
	var b [1]byte
	if err := vm.Load(&b, address); err != 0 {
		return false, err
	}
	switch {
	case b[0] == '/':
	case fd == unix.AT_FDCWD:
		processLock.Lock()
		*p = t.process.dir
		processLock.Unlock()
	default:
		if err := t.directoryOf(p, fd); err != 0 {
			return false, err
		}
	}
	err = p.follow(func() (byte, errno) {
		wantsDirectory = b[0] == '/'
		err := vm.Load(&b, address)
		address++
		return b[0], err
	})
	return wantsDirectory, err
}

func (t *thread) directoryOf(p *path, fd int) errno {
	_, err := t.withPacked(fd, unix.ENOTDIR, func(f *packedFile) (uintptr, errno) {
		if !isDirectory(&f.entry) {
			return 0, unix.ENOTDIR
		}
		p.set(f.entry.Name)
		return 0, 0
	})
	return err
}

// lookUp finds the file at a path of the program's.
func (t *thread) lookUp(p *path, fd int, address uintptr) (archive.Entry, errno) {
	wantsDirectory, err := t.resolvePath(p, fd, address)
	if err != 0 {
		return archive.Entry{}, err
	}
	entry := nullEntry
	if p.String() != "/dev/null" {
		entry, err = p.find()
	}
	if err == 0 && wantsDirectory && !isDirectory(&entry) {
		err = unix.ENOTDIR
	}
	return entry, err
}

// openat(directory, path, flags) opens a file for reading, or /dev/null.
func (t *thread) openat(a *args) (uintptr, errno) {
	var p path
	entry, err := t.lookUp(&p, a.int(0), a[1])
	flags, tier := a.int(2), t.process.tier
	writes, creates := flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0, flags&unix.O_CREAT != 0
	var f *file
	switch {
	case err == unix.ENOENT && creates:
		return 0, unix.EROFS
	case err != 0:
		return 0, err
	case creates && flags&unix.O_EXCL != 0:
		return 0, unix.EEXIST
	case flags&unix.O_DIRECTORY != 0 && !isDirectory(&entry):
		return 0, unix.ENOTDIR
	case entry.Offset == nullEntry.Offset:
		if null := mem.New[nullFile](tier); null != nil {
			f = &null.file
			f.open(null, flags)
		}
	case writes && isDirectory(&entry):
		return 0, unix.EISDIR
	case writes:
		return 0, unix.EROFS
	default:
		if opened := mem.New[packedFile](tier); opened != nil {
			opened.entry, f = entry, &opened.file
			f.open(opened, flags)
		}
	}
	if f == nil {
		return 0, unix.ENOMEM
	}
	return t.process.files.add(f, 0, flags&unix.O_CLOEXEC != 0)
}

// newfstatat(directory, path, status, flags) describes a file.
func (t *thread) fstatat(a *args) (uintptr, errno) {
	var first byte
	switch flags := a.int(3); {
	case flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_EMPTY_PATH) != 0:
		return 0, unix.EINVAL
	case flags&unix.AT_EMPTY_PATH != 0 && vm.Load(&first, a[1]) == 0 && first == 0:
		return t.fstat(&args{a[0], a[2]})
	}
	var p path
	entry, err := t.lookUp(&p, a.int(0), a[1])
	if err != 0 {
		return 0, err
	}
	return 0, storeStatus(a[2], &entry)
}

// faccessat(directory, path, mode) says whether a file may be read, written or run.
func (t *thread) faccessat(a *args) (uintptr, errno) {
	var p path
	entry, err := t.lookUp(&p, a.int(0), a[1])
	switch mode := a.int(2); {
	case mode&^(unix.R_OK|unix.W_OK|unix.X_OK) != 0:
		return 0, unix.EINVAL
	case err != 0:
		return 0, err
	case mode&unix.W_OK != 0 && entry.Offset != nullEntry.Offset:
		return 0, unix.EROFS
	case mode&unix.X_OK != 0 && entry.Mode&0o111 == 0:
		return 0, unix.EACCES
	}
	return 0, 0
}

// failFor returns ifFound if the path in the first two arguments exists, and
// otherwise why not.
func (t *thread) failFor(a *args, ifFound errno) errno {
	var p path
	if _, err := t.lookUp(&p, a.int(0), a[1]); err != 0 {
		return err
	}
	return ifFound
}

// readlinkat(directory, path, ...) fails with EINVAL: nothing is a symbolic link.
func (t *thread) readlinkat(a *args) (uintptr, errno) { return 0, t.failFor(a, unix.EINVAL) }

// unlinkat(directory, path, ...) fails with EROFS if the file exists: packed files
// are read-only.
func (t *thread) modify(a *args) (uintptr, errno) { return 0, t.failFor(a, unix.EROFS) }

// mkdirat(directory, path) fails with EROFS, or with EEXIST.
func (t *thread) mkdirat(a *args) (uintptr, errno) {
	if err := t.failFor(a, unix.EEXIST); err != unix.ENOENT {
		return 0, err
	}
	return 0, unix.EROFS
}

// symlinkat(target, directory, path) fails with EROFS, or with EEXIST.
func (t *thread) symlinkat(a *args) (uintptr, errno) { return t.mkdirat(&args{a[1], a[2]}) }

// truncate(path, length) fails with EROFS if the file exists.
func (t *thread) truncate(a *args) (uintptr, errno) {
	workingDirectory := unix.AT_FDCWD
	return t.modify(&args{uintptr(workingDirectory), a[0]})
}

// getcwd(buffer, size) reads the working directory.
func (t *thread) getcwd(a *args) (uintptr, errno) {
	processLock.Lock()
	dir := t.process.dir
	processLock.Unlock()
	var name [abi.MaxPath + 1]byte
	size := copy(name[:], dir.String()) + 1
	if uintptr(size) > a[1] {
		return 0, unix.ERANGE
	}
	b := vm.Buffer{Address: a[0], Len: a[1]}
	return uintptr(size), b.Put(name[:size])
}

// chdir(path) sets the working directory.
func (t *thread) chdir(a *args) (uintptr, errno) {
	var p path
	entry, err := t.lookUp(&p, unix.AT_FDCWD, a[0])
	if err == 0 && !isDirectory(&entry) {
		err = unix.ENOTDIR
	}
	return 0, t.enter(&p, err)
}

// fchdir(fd) makes an open directory the working one.
func (t *thread) fchdir(a *args) (uintptr, errno) {
	var p path
	return 0, t.enter(&p, t.directoryOf(&p, a.int(0)))
}

// enter makes dir the working directory, unless finding it failed.
func (t *thread) enter(dir *path, err errno) errno {
	if err == 0 {
		processLock.Lock()
		t.process.dir = *dir
		processLock.Unlock()
	}
	return err
}
