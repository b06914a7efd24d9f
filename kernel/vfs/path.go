//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A Path is a copy of a program's string, which is PATH_MAX bytes at most with its NUL.
type Path struct {
	len   int
	bytes [4096]byte
}

// String returns p, in p's own memory.
func (p *Path) String() string { return unsafe.String(&p.bytes[0], p.len) }

// IsAbs reports whether p starts at the root.
func (p *Path) IsAbs() bool { return p.len > 0 && p.bytes[0] == '/' }

// Base returns what follows p's last slash.
func (p *Path) Base() string {
	start := p.len
	for start > 0 && p.bytes[start-1] != '/' {
		start--
	}
	return p.String()[start:]
}

// Append adds the next byte of a string, and reports whether that was its NUL.
func (p *Path) Append(b byte) (done bool, err unix.Errno) {
	switch {
	case b == 0:
		return true, 0
	case p.len == len(p.bytes)-1:
		return false, unix.ENAMETOOLONG
	}
	p.bytes[p.len] = b
	p.len++
	return false, 0
}

// Load reads an empty p from an address in the calling program. It reads no page
// beyond the one with the NUL.
func (p *Path) Load(address uintptr) unix.Errno {
	const piece = 128 // most paths are shorter
	for p.len < len(p.bytes) {
		at := address + uintptr(p.len)
		b := vm.Buffer{Address: at, Len: min(piece, arch.PageSize-at%arch.PageSize)}
		part := b.Fit(p.bytes[p.len:])
		if err := b.Take(part); err != 0 {
			return err
		}
		for _, c := range part {
			if c == 0 {
				return 0
			}
			p.len++
		}
	}
	return unix.ENAMETOOLONG
}
