package main

import (
	"golang.org/x/sys/unix"
)

// What the calls on files, and those that start programs, are given.

// playroom is the folder in which monkeys make files. It is their working directory at first.
const playroom = "/tmp"

var scratchNames = [...]string{"a", "b", "c", "a/a", "a/b", "b/a", "a/..", "./c", "/tmp/a", "/dev/shm/a", "/proc/self/fd/9", "/proc/self/stat", "/etc/hosts"}

// scratchPath returns one of a few that all monkeys fight over.
func (m *monkey) scratchPath() uintptr {
	var room [32]byte
	if m.oneIn(10) {
		return m.path()
	}
	return m.place(room[:copy(room[:], scratchNames[m.below(uintptr(len(scratchNames)))])+1])
}

func (m *monkey) file() uintptr { return m.fd(scratchFile, scratchFile, plainFile) }

// size is seldom far out, so that files are sparse and /tmp stays roomy.
func (m *monkey) size() uintptr { return m.oneOf(m.upTo(8), m.upTo(15), m.upTo(15), m.upTo(62)) }

// vector returns the address of two iovecs.
func (m *monkey) vector() uintptr {
	return in(m, [...]uintptr{m.buffer(), m.upTo(8), m.buffer(), m.length()})
}

func (m *monkey) fcntl() args {
	if m.oneIn(2) {
		return args{m.fd(), m.oneOf(m.below(5), m.below(5), unix.F_DUPFD_CLOEXEC), m.oneOf(unix.O_NONBLOCK, m.upTo(10))}
	}
	command := m.oneOf(unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW)
	return args{m.file(), command, in(m, unix.Flock_t{Type: int16(m.below(3)), Start: int64(m.upTo(6)), Len: int64(m.upTo(6))})}
}

func (m *monkey) openat() args {
	flags := m.someOf(unix.O_WRONLY, unix.O_RDWR, unix.O_CREAT, unix.O_CREAT, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_DIRECTORY, unix.O_NONBLOCK)
	return args{m.directory(), m.oneOf(m.path(), m.scratchPath()), m.oneOf(0, flags, flags, unix.O_PATH, unix.O_TMPFILE|unix.O_RDWR), 0o777}
}

// execve starts a copy that has no arguments, and so exits at once.
func (m *monkey) execve() args {
	var name [len(self) + 1]byte
	copy(name[:], self)
	path := m.place(name[:])
	return args{m.oneOf(path, m.scratchPath()), in(m, [...]uintptr{path, 0}), m.optional(in(m, [...]uintptr{path, path, 0}))}
}

func (m *monkey) ppoll() args {
	fds := [...]unix.PollFd{{Fd: int32(m.stream()), Events: int16(m.below(8))}, {Fd: int32(m.fd()), Events: int16(m.below(8))}}
	return args{in(m, fds), m.below(3), in(m, m.timespec())}
}

func (m *monkey) pselect() args {
	return args{m.upTo(5), m.optional(in(m, m.upTo(firstUnused))), m.optional(in(m, m.upTo(firstUnused))), 0, in(m, m.timespec())}
}

func (m *monkey) offset() uintptr { return m.optional(in(m, m.upTo(13))) }

func fileOnly(m *monkey) args      { return args{m.file()} }
func fileAndBuffer(m *monkey) args { return args{m.file(), m.buffer()} }
func pageAndSpan(m *monkey) args   { return args{m.page(), m.span()} }
func scratchAt(m *monkey) args     { return args{m.directory(), m.scratchPath(), m.below(8)} }

func twoPaths(m *monkey) args {
	return args{m.directory(), m.scratchPath(), m.directory(), m.scratchPath(), m.optional(m.oneOf(1, unix.AT_SYMLINK_FOLLOW))}
}

func vectorAt(m *monkey) args { return args{m.file(), m.vector(), m.below(3), m.size()} }

// empty removes all that is in a folder. It moves what lies deeper up first, so it may take several calls.
func empty(folder string) {
	dir := uintptr(open(folder, unix.O_RDONLY))
	forEachName(dir, func(name uintptr) {
		if call(unix.SYS_UNLINKAT, args{dir, name}) == 0 || call(unix.SYS_UNLINKAT, args{dir, name, unix.AT_REMOVEDIR}) == 0 {
			return
		}
		inner := uintptr(call(unix.SYS_OPENAT, args{dir, name}))
		forEachName(inner, func(name uintptr) {
			unique := [...]uint64{clock() | 0x4040404040404040, 0}
			call(unix.SYS_RENAMEAT, args{inner, name, dir, addressOf(&unique)})
		})
		call(unix.SYS_CLOSE, args{inner})
	})
	call(unix.SYS_CLOSE, args{dir})
}

// forEachName visits the first few in a directory.
func forEachName(dir uintptr, visit func(name uintptr)) {
	var room [128]uint64
	size := call(unix.SYS_GETDENTS64, args{dir, addressOf(&room), uintptr(len(bytesOf(&room)))})
	for offset := 0; offset < size; {
		entry := at[unix.Dirent](addressOf(&room) + uintptr(offset))
		visit(addressOf(&entry.Name))
		offset += int(entry.Reclen)
	}
}
