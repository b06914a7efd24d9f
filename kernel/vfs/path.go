//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A PathRoom holds the longest path, with its NUL: PATH_MAX.
type PathRoom [arch.PageSize]byte

// A Path is what is left of one, as it is walked. A symbolic link interrupts it with the link's
// target, and it resumes when that has run out:
//
//	a/link/c        link → x/y
//	       x/y      and then c
//
// A Path must not be copied once it has been loaded, since it may hold its own text. That lasts until Free.
type Path struct {
	rest      string   // of the innermost text
	innermost *segment // that has something to resume, or nil
	segments  *segment // all of them
	links     int
	wantsDir  bool // a slash follows its last name
	tier      mem.Tier
	short     shortPath // a program's path, if that fits
}

// A shortPath holds most paths. It is small since every call by path clears one.
type shortPath [128]byte

// A segment holds a program's long path, or one link's target.
type segment struct {
	resume   string   // what follows the link
	outer    *segment // the next that has something to resume
	previous *segment
	text     *PathRoom
}

var pathSegments mem.Cache[segment]

// A segmentAllocator stands between a Path and package mem, which cannot run on a host.
type segmentAllocator struct {
	new  func(mem.Tier) *segment
	free func(*segment)
}

var allocator = segmentAllocator{newSegment, freeSegment}

func newSegment(tier mem.Tier) *segment {
	s := pathSegments.New(tier)
	if s == nil {
		return nil
	}
	s.text = NewPathRoom(tier)
	if s.text == nil {
		pathSegments.Delete(s)
		return nil
	}
	return s
}

func freeSegment(s *segment) {
	mem.Delete(s.text)
	pathSegments.Delete(s)
}

// NewPathRoom returns room that is not cleared, for mem.Delete to free, or nil.
func NewPathRoom(tier mem.Tier) *PathRoom {
	if page := mem.TakePages(1, tier); page != 0 {
		return (*PathRoom)(page.Pointer())
	}
	return nil
}

// PathOf returns a Path for a string of the kernel's own.
func PathOf(s string) Path { return Path{rest: s, tier: mem.Vital} }

// Load reads an empty p from an address in the calling program. Free must follow, even if it fails.
func (p *Path) Load(address uintptr, tier mem.Tier) unix.Errno {
	p.tier = tier
	// Names go through the FileSystem interface, so the compiler would move p to the heap if it saw
	// where they point. p can stay on the stack: that never moves, and no FileSystem keeps a name.
	room := (*shortPath)(arch.At(uintptr(unsafe.Pointer(&p.short))))[:]
	n, ended, err := vm.LoadString(room, address)
	if !ended && err == 0 {
		s := p.addSegment()
		if s == nil {
			return unix.ENOMEM
		}
		room = s.text[:]
		n, ended, err = vm.LoadString(room, address)
	}
	if !ended && err == 0 {
		return unix.ENAMETOOLONG
	}
	p.rest = unsafe.String(&room[0], n)
	return err
}

func (p *Path) addSegment() *segment {
	s := allocator.new(p.tier)
	if s != nil {
		s.previous, p.segments = p.segments, s
	}
	return s
}

// Free ends p, and with it every string that has come out of it.
func (p *Path) Free() {
	for p.segments != nil {
		s := p.segments
		p.segments = s.previous
		allocator.free(s)
	}
}

// String returns all of a Path that has not been walked.
func (p *Path) String() string { return p.rest }

// IsAbs reports whether p goes on from the root.
func (p *Path) IsAbs() bool { return p.rest != "" && p.rest[0] == '/' }

// Base returns what follows the last slash, in a Path that has not been walked.
func (p *Path) Base() string {
	start := len(p.rest)
	for start > 0 && p.rest[start-1] != '/' {
		start--
	}
	return p.rest[start:]
}

func (p *Path) done() bool { return p.rest == "" }

// next takes the next name, with the slashes around it. It is empty only if the text is nothing but slashes.
func (p *Path) next() (name string) {
	name = skipSlashes(p.rest)
	rest, slash := "", false
	for i := range len(name) {
		if name[i] == '/' {
			name, rest, slash = name[:i], skipSlashes(name[i+1:]), true
			break
		}
	}
	if s := p.innermost; rest == "" && s != nil {
		rest, p.innermost = s.resume, s.outer
	}
	if rest == "" && slash {
		p.wantsDir = true
	}
	p.rest = rest
	return name
}

func skipSlashes(s string) string {
	for s != "" && s[0] == '/' {
		s = s[1:]
	}
	return s
}

// countLink is ELOOP once p has passed through too many.
func (p *Path) countLink() unix.Errno {
	p.links++
	if p.links > abi.MaxLinks {
		return unix.ELOOP
	}
	return 0
}

// interrupt puts a link's target in front of what is left of p.
func (p *Path) interrupt(link Inode) unix.Errno {
	s := p.addSegment()
	if s == nil {
		return unix.ENOMEM
	}
	n, err := link.volume.FS.ReadLink(link.handle, s.text[:])
	switch {
	case err != 0:
		return err
	case n == 0:
		return unix.ENOENT
	case !p.done():
		s.resume, s.outer, p.innermost = p.rest, p.innermost, s
	}
	p.rest = unsafe.String(&s.text[0], n)
	return 0
}
