//go:build linux

package vfs

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
)

// An FD is a file descriptor: an index into a Table.
type FD int

// Valid reports whether a Table could hold fd.
func (fd FD) Valid() bool { return 0 <= fd && fd < abi.MaxFiles }

// A Table is a program's descriptors. Each holds a reference to its File. The table starts
// with room for a few, and grows as it is used.
type Table struct {
	tier mem.Tier

	lock  kernel.Lock
	files []*File // in few, until that is too small
	few   [32]*File
	open  fdSet
	// There is no exec, so these are only kept to be read back.
	closeOnExec fdSet
}

// An fdSet has a bit for each descriptor.
type fdSet [abi.MaxFiles / 64]uint64

func (s *fdSet) has(fd FD) bool { return s[fd/64]>>(fd%64)&1 != 0 }

func (s *fdSet) set(fd FD, in bool) {
	s[fd/64] &^= 1 << (fd % 64)
	if in {
		s[fd/64] |= 1 << (fd % 64)
	}
}

// next returns the lowest descriptor from fd on that is in s, or that is not. If there is
// none it returns one that is not Valid.
func (s *fdSet) next(fd FD, in bool) FD {
	for ; fd < abi.MaxFiles; fd = fd&^63 + 64 {
		word := s[fd/64]
		if !in {
			word = ^word
		}
		if rest := word >> (fd % 64); rest != 0 {
			return fd + FD(bits.TrailingZeros64(rest))
		}
	}
	return abi.MaxFiles
}

// Init readies an empty table, which grows into memory of the given tier.
func (t *Table) Init(tier mem.Tier) { t.tier, t.files = tier, t.few[:] }

// Get returns a new reference to a descriptor's file, or nil.
func (t *Table) Get(fd FD) (f *File) {
	t.lock.Lock()
	if uint(fd) < uint(len(t.files)) && t.files[fd] != nil {
		f = t.files[fd].Ref()
	}
	t.lock.Unlock()
	return f
}

// Add gives f the lowest free descriptor from lowest on. Like Replace, it takes over the
// caller's reference, even if it fails.
func (t *Table) Add(f *File, lowest FD, closeOnExec bool) (FD, unix.Errno) {
	for {
		t.lock.Lock()
		fd := t.open.next(lowest, false)
		fits := int(fd) < len(t.files)
		if fits {
			t.set(fd, f, closeOnExec)
		}
		t.lock.Unlock()
		if fits {
			return fd, 0
		}
		if err := t.makeRoom(fd); err != 0 {
			f.Unref()
			return 0, err
		}
	}
}

// Replace makes a Valid descriptor refer to f, and closes what it referred to.
func (t *Table) Replace(fd FD, f *File, closeOnExec bool) unix.Errno {
	if err := t.makeRoom(fd); err != 0 {
		f.Unref()
		return err
	}
	t.swap(fd, f, closeOnExec)
	return 0
}

// Close reports whether the descriptor was open.
func (t *Table) Close(fd FD) bool { return t.swap(fd, nil, false) }

func (t *Table) swap(fd FD, f *File, closeOnExec bool) (wasOpen bool) {
	var old *File
	t.lock.Lock()
	if uint(fd) < uint(len(t.files)) {
		old = t.files[fd]
		t.set(fd, f, closeOnExec)
	}
	t.lock.Unlock()
	if old != nil {
		old.Unref()
	}
	return old != nil
}

func (t *Table) set(fd FD, f *File, closeOnExec bool) {
	t.files[fd] = f
	t.open.set(fd, f != nil)
	t.closeOnExec.set(fd, closeOnExec)
}

// makeRoom grows t to a whole page of entries and then by doubling, until it can hold fd.
func (t *Table) makeRoom(fd FD) unix.Errno {
	const perPage = int(arch.PageSize / unsafe.Sizeof(t.few[0]))
	if !fd.Valid() {
		return unix.EMFILE
	}
	t.lock.Lock()
	fits := int(fd) < len(t.files)
	t.lock.Unlock()
	if fits {
		return 0
	}
	spare := mem.NewSlice[*File](max(1<<bits.Len(uint(fd)), perPage), t.tier)
	if spare == nil {
		return unix.ENOMEM
	}
	t.lock.Lock()
	if len(spare) > len(t.files) { // another thread may have grown it meanwhile
		copy(spare, t.files)
		spare, t.files = t.files, spare
	}
	t.lock.Unlock()
	t.free(spare)
	return 0
}

func (t *Table) free(files []*File) {
	if len(files) > len(t.few) {
		mem.DeleteSlice(files)
	}
}

// CloseOnExec returns a Valid descriptor's FD_CLOEXEC.
func (t *Table) CloseOnExec(fd FD) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.closeOnExec.has(fd)
}

// SetCloseOnExec sets or clears it.
func (t *Table) SetCloseOnExec(fd FD, on bool) {
	t.lock.Lock()
	t.closeOnExec.set(fd, on)
	t.lock.Unlock()
}

func (t *Table) nextOpen(fd FD) FD {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.open.next(fd, true)
}

// CloseAll closes every descriptor, and frees what t has grown into. Nothing may add to t meanwhile.
func (t *Table) CloseAll() {
	for fd := t.nextOpen(0); fd.Valid(); fd = t.nextOpen(fd + 1) {
		t.Close(fd)
	}
	t.lock.Lock()
	grown := t.files
	t.files = nil
	t.lock.Unlock()
	t.free(grown)
}

// Memory returns about how many bytes CloseAll would free.
func (t *Table) Memory() (size uint64) {
	for fd := t.nextOpen(0); fd.Valid(); fd = t.nextOpen(fd + 1) {
		if f := t.Get(fd); f != nil {
			size += f.ops.Memory() / uint64(max(f.refs.Load()-1, 1)) // its descriptors share it
			f.Unref()
		}
	}
	return size
}
