//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
)

// A path is absolute and clean. The zero path is the root.
type path struct {
	len   uint16
	bytes [abi.MaxPath]byte // "/a/b", or nothing for the root
}

// String returns p, in p's own memory.
func (p *path) String() string {
	if p.len == 0 {
		return "/"
	}
	return unsafe.String(&p.bytes[0], p.len)
}

// find returns the packed file or directory at p.
func (p *path) find() (archive.Entry, errno) {
	for name := p.String()[1:]; name != ""; name = name[:max(lastSlash(name), 0)] {
		switch entry, found := packed.Find(name); {
		case found && len(name) == int(p.len)-1:
			return entry, 0
		case found && isDirectory(&entry):
			return archive.Entry{}, unix.ENOENT
		case found:
			return archive.Entry{}, unix.ENOTDIR
		}
	}
	if p.len > 0 {
		return archive.Entry{}, unix.ENOENT
	}
	return archive.Entry{Mode: unix.S_IFDIR | 0o555, Offset: -1}, 0
}

func isDirectory(e *archive.Entry) bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

func (p *path) base() string { return p.String()[lastSlash(p.String())+1:] }

// lastSlash returns -1 if s has none.
func lastSlash(s string) int {
	i := len(s) - 1
	for i >= 0 && s[i] != '/' {
		i--
	}
	return i
}

// follow moves p along a path that ends in a NUL, whose bytes next yields one
// at a time.
func (p *path) follow(next func() (byte, errno)) errno {
	const longest = 4096 // PATH_MAX
	inName := false
	for i := range longest {
		b, err := next()
		switch {
		case err != 0:
			return err
		case i == 0 && b == 0:
			return unix.ENOENT
		case i == 0 && b == '/':
			p.len = 0
		case b != '/' && b != 0:
			if !inName && !p.add('/') || !p.add(b) {
				return unix.ENAMETOOLONG
			}
			inName = true
		case inName:
			if err := p.endName(); err != 0 {
				return err
			}
			inName = false
		}
		if b == 0 {
			return 0
		}
	}
	return unix.ENAMETOOLONG
}

// add reports whether there was room.
func (p *path) add(b byte) bool {
	if p.len == abi.MaxPath {
		return false
	}
	p.bytes[p.len] = b
	p.len++
	return true
}

// endName acts on a "." or ".." that has just been added.
func (p *path) endName() errno {
	switch p.base() {
	case ".":
		p.dropName()
	case "..":
		p.dropName()
		return p.goUp()
	}
	return 0
}

func (p *path) dropName() { p.len = uint16(lastSlash(p.String())) }

// goUp moves p from a directory to its parent. A directory that was a link on
// the host has its parent elsewhere, and holds that one's path as its data.
func (p *path) goUp() errno {
	switch dir, err := p.find(); {
	case err != 0:
		return err
	case !isDirectory(&dir):
		return unix.ENOTDIR
	case len(dir.Data) > 0:
		p.set(unsafe.String(&dir.Data[0], len(dir.Data))[1:])
	default:
		p.dropName()
	}
	return 0
}

// set makes p the path of an entry that find has returned.
func (p *path) set(name string) {
	if p.len = 0; name != "" {
		p.add('/')
		p.len += uint16(copy(p.bytes[1:], name))
	}
}
