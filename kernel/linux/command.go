//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A commandSource is a packed abi.Command, in the image or in the caller's memory.
type commandSource struct {
	kernel []byte
	user   vm.Buffer
}

func (s *commandSource) len() uintptr { return uintptr(len(s.kernel)) + s.user.Len }

// take fills p from the start of s, and moves s past it.
func (s *commandSource) take(p []byte) errno {
	switch {
	case uintptr(len(p)) > s.len():
		return unix.EINVAL
	case s.kernel == nil:
		return s.user.Take(p)
	}
	s.kernel = s.kernel[copy(p, s.kernel):]
	return 0
}

func (s *commandSource) next() (byte, errno) {
	var b [1]byte
	err := s.take(b[:])
	return b[0], err
}

// A command is a packed abi.Command, read as far as its arguments.
type command struct {
	abi.CommandHeader
	dir, path path
	rest      commandSource
}

func (c *command) parse(source commandSource) errno {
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
	for _, p := range [...]*path{&c.dir, &c.path} {
		if err := p.follow(func() (byte, errno) { return c.rest.next() }); err != 0 {
			return err
		}
	}
	return 0
}
