//go:build linux

package main

import (
	"hash/crc32"
	"slices"

	"golang.org/x/sys/unix"
)

type operation struct {
	name   string
	weight int
	do     func(*player) error
}

var operations = []operation{
	{"create", 6, func(p *player) error { return p.openWith(unix.O_CREAT | p.flags(4, unix.O_EXCL)) }},
	{"open", 6, func(p *player) error { return p.openWith(p.flags(8, unix.O_DIRECTORY, unix.O_PATH)) }},
	{"dup", 1, dup},
	{"write", 5, func(p *player) error { return p.count(unix.Write(p.fd(), p.bytes())) }},
	{"pwrite", 4, func(p *player) error { return p.count(unix.Pwrite(p.fd(), p.bytes(), p.size())) }},
	{"writev", 1, func(p *player) error { return p.count(unix.Writev(p.fd(), [][]byte{p.bytes(), p.bytes()})) }},
	{"read", 4, func(p *player) error { return p.readWith(unix.Read) }},
	{"pread", 5, func(p *player) error {
		return p.readWith(func(fd int, b []byte) (int, error) { return unix.Pread(fd, b, p.size()) })
	}},
	{"lseek", 2, seek},
	{"ftruncate", 2, func(p *player) error { return unix.Ftruncate(p.namedFD(), p.size()) }},
	{"truncate", 1, func(p *player) error { return unix.Truncate(p.noted(p.names()), p.size()) }},
	{"fallocate", 1, func(p *player) error {
		mode := pick(p, 0, unix.FALLOC_FL_KEEP_SIZE, unix.FALLOC_FL_KEEP_SIZE|unix.FALLOC_FL_PUNCH_HOLE)
		if p.ninep {
			return nil
		}
		return unix.Fallocate(p.fd(), uint32(mode), p.size(), p.size())
	}},
	{"fsync", 1, func(p *player) error { return unix.Fsync(p.fd()) }},
	{"mmap", 3, throughMapping},
	{"flock", 1, func(p *player) error {
		return unix.Flock(p.fd(), pick(p, unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN)|unix.LOCK_NB)
	}},
	{"lock", 3, recordLock},
	{"mkdir", 5, func(p *player) error { dir, path := p.path(); return unix.Mkdirat(dir, path, p.mode()) }},
	{"rmdir", 3, func(p *player) error { return p.remove(unix.AT_REMOVEDIR) }},
	{"unlink", 5, func(p *player) error { return p.remove(0) }},
	{"rename", 5, func(p *player) error {
		fromDir, from := p.path()
		toDir, to := p.path()
		flags := p.renameFlags()
		return p.takeName(toDir, to, func() error { return unix.Renameat2(fromDir, from, toDir, to, flags) })
	}},
	{"link", 2, func(p *player) error {
		fromDir, from := p.path()
		toDir, to := p.path()
		return unix.Linkat(fromDir, from, toDir, to, p.flags(2, unix.AT_SYMLINK_FOLLOW))
	}},
	{"symlink", 2, func(p *player) error {
		target := p.noted(pick(p, "", "", "", "../"+top+"/") + p.names())
		dir, path := p.path()
		return unix.Symlinkat(target, dir, path)
	}},
	{"readlink", 1, func(p *player) error {
		dir, path := p.path()
		b := make([]byte, pick(p, 2, unix.PathMax))
		n, err := unix.Readlinkat(dir, path, b)
		p.noted(string(b[:max(n, 0)]))
		return err
	}},
	{"stat", 5, func(p *player) error {
		var s unix.Stat_t
		dir, path := p.path()
		return p.describe(&s, unix.Fstatat(dir, path, &s, p.flags(2, unix.AT_SYMLINK_NOFOLLOW)))
	}},
	{"fstat", 3, func(p *player) error {
		var s unix.Stat_t
		return p.describe(&s, unix.Fstat(p.fd(), &s))
	}},
	{"access", 1, func(p *player) error { return unix.Access(p.noted(p.names()), unix.R_OK|unix.W_OK) }},
	{"chmod", 1, func(p *player) error { dir, path := p.path(); return unix.Fchmodat(dir, path, p.mode(), 0) }},
	{"fchmod", 1, func(p *player) error { return unix.Fchmod(p.namedFD(), p.mode()) }},
	{"utimes", 1, setTimes},
	{"list", 2, list},
}

func (p *player) noted(s string) string {
	p.note("%.40q", s)
	return s
}

func (p *player) count(n int, err error) error {
	p.note("= %d", n)
	return err
}

func dup(p *player) error {
	old := p.fd()
	fd, err := unix.Dup(old)
	p.lostName[fd] = p.lostName[old]
	return p.keep(fd, err)
}

func (p *player) remove(flags int) error {
	dir, path := p.path()
	return p.takeName(dir, path, func() error { return unix.Unlinkat(dir, path, flags) })
}

func (p *player) openWith(flags int) error {
	dir, path := p.path()
	access := pick(p, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR)
	p.note("access %d", access)
	return p.keep(unix.Openat(dir, path, flags|access|p.flags(6, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW), p.mode()))
}

func (p *player) readWith(read func(fd int, b []byte) (int, error)) error {
	fd, b := p.fd(), make([]byte, p.size()+1)
	n, err := read(fd, b)
	p.note("= %d, %x", n, crc32.ChecksumIEEE(b))
	return err
}

// describe leaves out what each file system counts in its own way.
func (p *player) describe(s *unix.Stat_t, err error) error {
	p.note("= %#o", s.Mode)
	if s.Mode&unix.S_IFMT != unix.S_IFDIR {
		p.note("%d bytes, %d links", s.Size, s.Nlink)
	}
	return err
}

// regular returns a descriptor and its file's size, or an error if that is not a regular file.
func (p *player) regular() (fd int, size int64, err error) {
	var s unix.Stat_t
	fd = p.fd()
	if err := unix.Fstat(fd, &s); err != nil || s.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0, 0, unix.EBADFD
	}
	return fd, s.Size, nil
}

func seek(p *player) error {
	fd, _, err := p.regular()
	if err != nil {
		return err
	}
	offset, err := unix.Seek(fd, p.size()*pick[int64](p, 1, 1, -1), pick(p, unix.SEEK_SET, unix.SEEK_CUR, unix.SEEK_END))
	return p.count(int(offset), err)
}

// throughMapping changes a byte by a mapping and another by a write, and sees what each way then shows.
func throughMapping(p *player) error {
	fd, size, err := p.regular()
	if err != nil {
		return err
	}
	m, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, pick(p, unix.MAP_SHARED, unix.MAP_SHARED, unix.MAP_PRIVATE))
	if err != nil {
		return err
	}
	m[p.IntN(len(m))]++
	file := make([]byte, size)
	unix.Pwrite(fd, []byte{'w'}, p.Int64N(size))
	unix.Pread(fd, file, 0)
	p.note("= %x, %x", crc32.ChecksumIEEE(m), crc32.ChecksumIEEE(file))
	return unix.Munmap(m)
}

func recordLock(p *player) error {
	fd := p.fd()
	command := pick(p, unix.F_OFD_SETLK, unix.F_OFD_SETLK, unix.F_SETLK, unix.F_OFD_GETLK)
	l := unix.Flock_t{Type: pick[int16](p, unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK), Start: p.size(), Len: p.size()}
	if command == unix.F_OFD_GETLK && l.Type == unix.F_UNLCK { // which Linux has allowed only since 6.5
		l.Type = unix.F_WRLCK
	}
	p.note("command %d, type %d", command, l.Type)
	err := unix.FcntlFlock(uintptr(fd), command, &l)
	p.note("= %t", l.Type == unix.F_UNLCK) // if several are in the way, any may be named
	return err
}

func setTimes(p *player) error {
	dir, path := p.path()
	flags := p.flags(2, unix.AT_SYMLINK_NOFOLLOW)
	at := unix.NsecToTimespec(p.Int64N(2e18))
	if err := unix.UtimesNanoAt(dir, path, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, at}, flags); err != nil {
		return err
	}
	var s unix.Stat_t
	err := unix.Fstatat(dir, path, &s, flags)
	p.note("= %t", s.Mtim == at)
	return err
}

func list(p *player) error {
	fd, err := unix.Open(p.noted(pick(p, ".", p.names())), unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var names []string
	for room := make([]byte, 300); ; {
		n, err := unix.Getdents(fd, room)
		if n <= 0 {
			slices.Sort(names)
			p.note("= %.20q", names)
			return err
		}
		_, _, names = unix.ParseDirent(room[:n], -1, names)
	}
}
