//go:build linux

package linux

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// olderCalls are those that only this port has, by number. Go's package syscall and C that has been
// translated to Go still make some.
var olderCalls = [...]handler{
	// Only on x86-64.
	unix.SYS_ARCH_PRCTL:   archPrctl,
	unix.SYS_OPEN:         open,
	unix.SYS_CREAT:        creat,
	unix.SYS_STAT:         stat,
	unix.SYS_LSTAT:        lstat,
	unix.SYS_ACCESS:       access,
	unix.SYS_MKDIR:        mkdir,
	unix.SYS_MKNOD:        mknod,
	unix.SYS_RMDIR:        rmdir,
	unix.SYS_UNLINK:       unlink,
	unix.SYS_RENAME:       rename,
	unix.SYS_LINK:         link,
	unix.SYS_SYMLINK:      symlink,
	unix.SYS_READLINK:     readlink,
	unix.SYS_CHMOD:        chmod,
	unix.SYS_CHOWN:        chown,
	unix.SYS_LCHOWN:       lchown,
	unix.SYS_PIPE:         pipe,
	unix.SYS_GETPGRP:      getpgrp,
	unix.SYS_EPOLL_WAIT:   olderEpollWait,
	unix.SYS_EVENTFD:      olderEventfd,
	unix.SYS_DUP2:         dup2,
	unix.SYS_EPOLL_CREATE: olderEpollCreate,
	unix.SYS_POLL:         poll,
	unix.SYS_SELECT:       olderSelect,
	unix.SYS_UTIMES:       utimes,
	unix.SYS_FUTIMESAT:    futimesat,
	unix.SYS_TIME:         olderTime,
}

// workDir is AT_FDCWD, as an argument.
const workDir = uintptr(1<<32 + unix.AT_FDCWD)

// open(path, flags, mode) is a form of openat.
func open(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return openat(t, &args{workDir, a[0], a[1], a[2]})
}

// creat(path, mode) is a form of openat.
func creat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return openat(t, &args{workDir, a[0], unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, a[1]})
}

// stat(path, status) is a form of newfstatat.
func stat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return fstatat(t, &args{workDir, a[0], a[1]})
}

// lstat(path, status) is a form of newfstatat.
func lstat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return fstatat(t, &args{workDir, a[0], a[1], unix.AT_SYMLINK_NOFOLLOW})
}

// access(path, mode) is a form of faccessat.
func access(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return faccessat(t, &args{workDir, a[0], a[1]})
}

// mkdir(path, mode) is a form of mkdirat.
func mkdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return mkdirat(t, &args{workDir, a[0], a[1]})
}

// mknod(path, mode) is a form of mknodat.
func mknod(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return mknodat(t, &args{workDir, a[0], a[1]})
}

// rmdir(path) is a form of unlinkat.
func rmdir(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return unlinkat(t, &args{workDir, a[0], unix.AT_REMOVEDIR})
}

// unlink(path) is a form of unlinkat.
func unlink(t *proc.Thread, a *args) (uintptr, unix.Errno) { return unlinkat(t, &args{workDir, a[0]}) }

// rename(path, newPath) is a form of renameat.
func rename(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return renameat(t, &args{workDir, a[0], workDir, a[1]})
}

// link(path, newPath) is a form of linkat.
func link(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return linkat(t, &args{workDir, a[0], workDir, a[1]})
}

// symlink(target, path) is a form of symlinkat.
func symlink(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return symlinkat(t, &args{a[0], workDir, a[1]})
}

// readlink(path, buffer, size) is a form of readlinkat.
func readlink(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return readlinkat(t, &args{workDir, a[0], a[1], a[2]})
}

// chmod(path, mode) is a form of fchmodat.
func chmod(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return fchmodat(t, &args{workDir, a[0], a[1]})
}

// chown(path, owner, group) is a form of fchownat.
func chown(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return fchownat(t, &args{workDir, a[0], a[1], a[2]})
}

// lchown(path, owner, group) is a form of fchownat.
func lchown(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return fchownat(t, &args{workDir, a[0], a[1], a[2], unix.AT_SYMLINK_NOFOLLOW})
}

// pipe(fds) is a form of pipe2.
func pipe(t *proc.Thread, a *args) (uintptr, unix.Errno) { return pipe2(t, &args{a[0]}) }

// getpgrp() is a form of getpgid.
func getpgrp(t *proc.Thread, _ *args) (uintptr, unix.Errno) { return getpgid(t, &args{}) }

// epoll_wait(epoll, events, count, milliseconds) is a form of epoll_pwait.
func olderEpollWait(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return withFile(t, a.fd(0), func(f *vfs.File) (uintptr, unix.Errno) { return epollWait(t, f, &args{a[0], a[1], a[2], a[3]}) })
}

// eventfd(count) is a form of eventfd2.
func olderEventfd(t *proc.Thread, a *args) (uintptr, unix.Errno) { return eventfd(t, &args{a[0]}) }

// dup2(fd, new) is a form of dup3, which allows the two to be the same.
func dup2(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.fd(0) == a.fd(1) {
		return withAnyFile(t, a.fd(0), func(*vfs.File) (uintptr, unix.Errno) { return uintptr(a.fd(0)), 0 })
	}
	return dup3(t, &args{a[0], a[1]})
}

// epoll_create(size) is a form of epoll_create1.
func olderEpollCreate(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a.int(0) <= 0 {
		return 0, unix.EINVAL
	}
	return epollCreate(t, &args{})
}

// poll(fds, count, milliseconds) is a form of ppoll.
func poll(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	until := abi.Never
	if a.int(2) >= 0 {
		until = kernel.Now().Add(time.Duration(a.int(2)) * time.Millisecond)
	}
	return vfs.Poll(until, t.Process().Tier(), func(p *vfs.Poller) (uintptr, unix.Errno) { return pollRound(t, p, a[0], uint32(a[1])) })
}

// select(count, read, write, except, timeout) is a form of pselect6.
func olderSelect(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var s selection
	var given unix.Timeval
	until := abi.Never
	if a[4] != 0 {
		if err := vm.Load(&given, a[4]); err != 0 {
			return 0, err
		}
		timeOut, err := durationOf(unix.Timespec{Sec: given.Sec + given.Usec/1e6, Nsec: given.Usec % 1e6 * 1000})
		if err != 0 {
			return 0, err
		}
		until = kernel.Now().Add(timeOut)
	}
	if err := s.load(a); err != 0 {
		return 0, err
	}
	found, err := vfs.Poll(until, t.Process().Tier(), func(p *vfs.Poller) (uintptr, unix.Errno) { return s.round(t, p) })
	left := timevalOf(until.Since(kernel.Now()))
	vm.StoreOptional(a[4], &left) // as on Linux, it may be read-only
	return found, s.store(a, err)
}

// utimes(path, times) is a form of utimensat.
func utimes(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	return futimesat(t, &args{workDir, a[0], a[1]})
}

// futimesat(directory, path, times) is a form of utimensat.
func futimesat(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	if a[2] == 0 {
		return utimensat(t, &args{a[0], a[1]})
	}
	var given [2]unix.Timeval
	if err := vm.Load(&given, a[2]); err != 0 {
		return 0, err
	}
	return setTimes(t, a.path(0), 0, [...]unix.Timespec{fromTimeval(given[0]), fromTimeval(given[1])})
}

// time(seconds) reads the wall clock.
func olderTime(_ *proc.Thread, a *args) (uintptr, unix.Errno) {
	seconds := uintptr(proc.WallClock() / time.Second)
	return seconds, vm.StoreOptional(a[0], &seconds)
}
