//go:build linux

package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxPath is the longest that a path may be, once it is absolute and clean.
const maxPath = 1022

// A path is absolute and clean. The zero path is the root.
type path struct {
	len   uint16
	bytes [maxPath]byte // "/a/b", or nothing for the root
}

// String returns p, in p's own memory.
func (p *path) String() string {
	if p.len == 0 {
		return "/"
	}
	return unsafe.String(&p.bytes[0], p.len)
}

// inArchive returns p as the archive names it.
func (p *path) inArchive() string { return p.String()[1:] }

func (p *path) base() string { return p.String()[p.lastSlash()+1:] }

func (p *path) lastSlash() uint16 {
	i := max(p.len, 1) - 1
	for i > 0 && p.bytes[i] != '/' {
		i--
	}
	return i
}

// follow moves p along a path that ends in a NUL, whose bytes next yields one
// at a time. There are no symbolic links, so ".." just takes a name off.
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
			if int(p.len)+2 > maxPath {
				return unix.ENAMETOOLONG
			}
			if !inName {
				p.add('/')
			}
			p.add(b)
			inName = true
		case inName:
			p.endName()
			inName = false
		}
		if b == 0 {
			return 0
		}
	}
	return unix.ENAMETOOLONG
}

func (p *path) add(b byte) {
	p.bytes[p.len] = b
	p.len++
}

func (p *path) endName() {
	switch p.base() {
	case "..":
		p.len = p.lastSlash()
		fallthrough
	case ".":
		p.len = p.lastSlash()
	}
}
