//go:build linux

package proc

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A commandSource is a packed abi.Command, in the image or in the caller's memory.
type commandSource struct {
	kernel []byte
	user   vm.Buffer
}

func (s *commandSource) len() uintptr { return uintptr(len(s.kernel)) + s.user.Len }

// take fills p from the start of s, and moves s past it.
func (s *commandSource) take(p []byte) unix.Errno {
	switch {
	case uintptr(len(p)) > s.len():
		return unix.EINVAL
	case s.kernel == nil:
		return s.user.Take(p)
	}
	s.kernel = s.kernel[copy(p, s.kernel):]
	return 0
}

// takePath reads the next string of s into an empty p.
func (s *commandSource) takePath(p *vfs.Path) (err unix.Errno) {
	for done := false; !done && err == 0; {
		var b [1]byte
		err = s.take(b[:])
		if err == 0 {
			done, err = p.Append(b[0])
		}
	}
	return err
}

// A command is a packed abi.Command, read as far as its arguments.
type command struct {
	abi.CommandHeader
	dir, program vfs.Inode
	name         abi.Name // the program's
	lastPath     []byte   // for the first program's error message
	rest         commandSource
}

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
	if !c.dir.Stat().Mode.IsDir() {
		return unix.ENOTDIR
	}
	return c.lookUp(&c.program)
}

// lookUp reads the next path, and finds it. A Path is a third of a stack, and this
// keeps it out of the frames that loading a program goes on from.
//
//go:noinline
func (c *command) lookUp(found *vfs.Inode) unix.Errno {
	var path vfs.Path
	unread := c.rest.kernel
	if err := c.rest.takePath(&path); err != 0 {
		return err
	}
	c.name, c.lastPath = abi.NameOf(path.Base()), unread[:min(len(path.String()), len(unread))]
	var err unix.Errno
	*found, err = vfs.Files.Walk(vfs.Files.Root(), path.String())
	return err
}
