//go:build linux

package proc

import (
	"cmp"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A commandSource is the strings of a command, each ended by a NUL. They are in a packed abi.Command, in
// the image or in the caller's memory, or else wherever the vectors of an execve point.
type commandSource struct {
	kernel []byte
	user   vm.Buffer

	vectors    [2]uintptr // what is left of each
	inString   uintptr    // how far the current one has been read, or 0 between two
	vectorsLen uintptr
}

func (s *commandSource) len() uintptr { return uintptr(len(s.kernel)) + s.user.Len + s.vectorsLen }

// take fills p from the start of s, and moves s past it.
func (s *commandSource) take(p []byte) unix.Errno {
	switch {
	case uintptr(len(p)) > s.len():
		return unix.EINVAL
	case s.vectorsLen > 0:
		return s.takeFromVectors(p)
	case s.kernel == nil:
		return s.user.Take(p)
	}
	s.kernel = s.kernel[copy(p, s.kernel):]
	return 0
}

func (s *commandSource) takeFromVectors(p []byte) unix.Errno {
	s.vectorsLen -= uintptr(len(p))
	for len(p) > 0 {
		n, _, err := s.nextPiece(p)
		if err != 0 || n == 0 { // another thread has changed them since they were measured
			return cmp.Or(err, unix.EINVAL)
		}
		p = p[n:]
	}
	return 0
}

// nextPiece reads as much of a string as p holds, its NUL included, and says which vector it is from. At the end it returns 0.
func (s *commandSource) nextPiece(p []byte) (n, vector int, err unix.Errno) {
	for ; vector < len(s.vectors); vector++ {
		at := &s.vectors[vector]
		if *at != 0 && s.inString == 0 {
			if err := vm.Load(&s.inString, *at); err != 0 {
				return 0, 0, err
			}
			*at += unsafe.Sizeof(*at)
		}
		if *at == 0 || s.inString == 0 {
			*at = 0
			continue
		}
		n, ended, err := vm.LoadString(p, s.inString)
		s.inString += uintptr(n)
		if ended {
			n, s.inString = n+1, 0
		}
		return n, vector, err
	}
	return 0, 0, 0
}

// takePath reads the next string of a packed command into an empty p.
func (s *commandSource) takePath(p *vfs.Path) unix.Errno {
	if s.kernel != nil {
		end := slices.Index(s.kernel, 0)
		if end < 0 {
			return unix.EINVAL
		}
		*p, s.kernel = vfs.PathOf(unsafe.String(&s.kernel[0], end)), s.kernel[end+1:]
		return 0
	}
	err := p.Load(s.user.Address, mem.Vital)
	if size := uintptr(len(p.String())) + 1; size <= s.user.Len {
		s.user = s.user.After(size)
		return err
	}
	return unix.EINVAL
}

// A command says what to load, and has been read as far as its arguments.
type command struct {
	abi.CommandHeader
	dir, program vfs.Inode
	name         abi.Name // the program's
	lastPath     []byte   // for the first program's error message
	rest         commandSource
}

// parse reads a packed command. release must follow, even if it fails.
func (c *command) parse(source commandSource) unix.Errno {
	c.rest = source
	if source.len() > abi.MaxCommand {
		return unix.E2BIG
	}
	if err := c.rest.take(vm.BytesOf(&c.CommandHeader)); err != 0 {
		return err
	}
	if uintptr(c.Args)+uintptr(c.Env) > c.rest.len() {
		return unix.EINVAL
	}
	if err := c.lookUp(&c.dir); err != 0 {
		return err
	}
	if !c.dir.Type().IsDir() {
		return unix.ENOTDIR
	}
	return c.lookUp(&c.program)
}

func (c *command) release() {
	c.dir.Unref()
	c.program.Unref()
}

// lookUp reads the next path, and finds it.
func (c *command) lookUp(found *vfs.Inode) (err unix.Errno) {
	var path vfs.Path
	defer path.Free()
	unread := c.rest.kernel
	if err := c.rest.takePath(&path); err != 0 {
		return err
	}
	c.name, c.lastPath = abi.NameOf(path.Base()), unread[:min(len(path.String()), len(unread))]
	root := vfs.Files.Root()
	defer root.Unref()
	*found, err = vfs.Files.Walk(root, &path, vfs.FollowLink)
	return err
}

// FirstDir returns the working directory in a packed command of the kernel's own, or "" if that is damaged.
func FirstDir(packed []byte) string {
	var path vfs.Path
	source := commandSource{kernel: packed}
	if source.take(vm.BytesOf(&abi.CommandHeader{})) == 0 {
		source.takePath(&path)
	}
	return path.String()
}

// readVectors counts and measures the strings of an execve, and makes them the rest of c.
func (c *command) readVectors(arguments, environment uintptr) unix.Errno {
	c.rest = commandSource{vectors: [...]uintptr{arguments, environment}}
	counts := [...]*uint32{&c.Args, &c.Env}
	for unread := c.rest; c.rest.vectorsLen <= abi.MaxCommand; {
		var piece [256]byte
		n, vector, err := unread.nextPiece(piece[:])
		if n == 0 || err != 0 {
			return err
		}
		c.rest.vectorsLen += uintptr(n)
		if unread.inString == 0 {
			*counts[vector]++
		}
	}
	return unix.E2BIG
}
