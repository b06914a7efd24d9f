//go:build linux

package vfs

import (
	"math"
	"math/bits"
	"sync/atomic"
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

// A Table is a program's descriptors. Each holds a reference to its File. The table
// grows a page at a time, and nothing in it ever moves.
type Table struct {
	tier   mem.Tier
	locked atomic.Bool // it has owned a POSIX lock

	lock   kernel.Lock
	limit  FD // RLIMIT_NOFILE's soft one
	count  int
	chunks [tableChunks]*chunk
	full   [(tableChunks + 63) / 64]uint64 // a bit for each chunk
}

const (
	chunkFiles  = 7 * 64
	tableChunks = (abi.MaxFiles + chunkFiles - 1) / chunkFiles
)

// A chunk is a page of a Table.
type chunk struct {
	files             [chunkFiles]*File
	open, closeOnExec [chunkFiles / 64]uint64
}

const _ = arch.PageSize - unsafe.Sizeof(chunk{})

// A bitmap has a bit for each of a run of numbers, from 0. It shifts them, since to divide a signed number takes longer.
type bitmap []uint64

func (b bitmap) has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

func (b bitmap) set(i int, in bool) {
	if in {
		b[i>>6] |= 1 << (i & 63)
	} else {
		b[i>>6] &^= 1 << (i & 63)
	}
}

// next returns the lowest number from i on that is in b, or that is not. If there is none it returns b's size.
func (b bitmap) next(i int, in bool) int {
	for ; i < 64*len(b); i = i&^63 + 64 {
		word := b[i>>6]
		if !in {
			word = ^word
		}
		if rest := word >> (i & 63); rest != 0 {
			return i + bits.TrailingZeros64(rest)
		}
	}
	return 64 * len(b)
}

// Init readies an empty table, which grows into memory of the given tier.
func (t *Table) Init(tier mem.Tier) { t.tier, t.limit = tier, abi.MaxFiles }

// slot returns fd's chunk, or nil, and its place there. The lock is held, as for the three below.
func (t *Table) slot(fd FD) (*chunk, int) {
	if !fd.Valid() {
		return nil, 0
	}
	return t.chunks[uint(fd)/chunkFiles], int(uint(fd) % chunkFiles)
}

// nextFree returns the lowest descriptor from fd on that is not open. It may be past the limit.
func (t *Table) nextFree(fd FD) FD {
	for {
		c, i := t.slot(fd)
		if c == nil {
			return fd
		}
		if free := bitmap(c.open[:]).next(i, false); free < chunkFiles {
			return fd + FD(free-i)
		}
		fd = FD(bitmap(t.full[:]).next(int(fd/chunkFiles)+1, false) * chunkFiles)
	}
}

// set returns what fd referred to. Its chunk exists.
func (t *Table) set(fd FD, f *File, closeOnExec bool) (old *File) {
	c, i := t.slot(fd)
	old, c.files[i] = c.files[i], f
	if old != nil {
		t.count--
	}
	if f != nil {
		t.count++
	}
	bitmap(c.open[:]).set(i, f != nil)
	bitmap(c.closeOnExec[:]).set(i, closeOnExec)
	bitmap(t.full[:]).set(int(uint(fd)/chunkFiles), f != nil && c.open[i>>6] == math.MaxUint64 && bitmap(c.open[:]).next(0, false) == chunkFiles)
	return old
}

// at returns a descriptor's file, or nil.
func (t *Table) at(fd FD) *File {
	if i := uint(fd); i < abi.MaxFiles && t.chunks[i/chunkFiles] != nil {
		return t.chunks[i/chunkFiles].files[i%chunkFiles]
	}
	return nil
}

// Get returns a new reference to a descriptor's file, or nil.
func (t *Table) Get(fd FD) *File {
	t.lock.Lock()
	f := t.at(fd)
	if f != nil {
		f.Ref()
	}
	t.lock.Unlock()
	return f
}

// GetWhileOff is Get for a caller that has interrupts off.
func (t *Table) GetWhileOff(fd FD) *File {
	t.lock.Take()
	f := t.at(fd)
	if f != nil {
		f.Ref()
	}
	t.lock.Drop()
	return f
}

func (t *Table) holds(fd FD, f *File) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.at(fd) == f
}

// Add gives f the lowest free descriptor from lowest on. Like Replace, it takes over the
// caller's reference, even if it fails.
func (t *Table) Add(f *File, lowest FD, closeOnExec bool) (FD, unix.Errno) {
	for {
		t.lock.Lock()
		fd := t.nextFree(lowest)
		c, _ := t.slot(fd)
		allowed := fd < t.limit
		if allowed && c != nil {
			t.set(fd, f, closeOnExec)
		}
		t.lock.Unlock()
		var err unix.Errno
		switch {
		case !allowed:
			err = unix.EMFILE
		case c != nil:
			return fd, 0
		default:
			err = t.makeRoom(fd)
		}
		if err != 0 {
			f.Unref()
			return 0, err
		}
	}
}

// Full reports whether Add would be EMFILE.
func (t *Table) Full() bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.count >= int(t.limit) && t.nextFree(0) >= t.limit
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
	if c, _ := t.slot(fd); c != nil {
		old = t.set(fd, f, closeOnExec)
	}
	t.lock.Unlock()
	if old == nil {
		return false
	}
	if t.locked.Load() && old.inode.Exists() && !old.PathOnly() {
		old.inode.unlockAll(lockOwner(unsafe.Pointer(t)))
	}
	old.Unref()
	return true
}

// makeRoom gives t the chunk for a Valid descriptor.
func (t *Table) makeRoom(fd FD) unix.Errno {
	place := &t.chunks[fd/chunkFiles]
	t.lock.Lock()
	exists := *place != nil
	t.lock.Unlock()
	if exists {
		return 0
	}
	spare := mem.New[chunk](t.tier)
	if spare == nil {
		return unix.ENOMEM
	}
	t.lock.Lock()
	if *place == nil { // another thread may have made it meanwhile
		*place, spare = spare, nil
	}
	t.lock.Unlock()
	if spare != nil {
		mem.Delete(spare)
	}
	return 0
}

// CloseOnExec returns a descriptor's FD_CLOEXEC.
func (t *Table) CloseOnExec(fd FD) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	c, i := t.slot(fd)
	return c != nil && bitmap(c.closeOnExec[:]).has(i)
}

// SetCloseOnExec sets or clears it.
func (t *Table) SetCloseOnExec(fd FD, on bool) {
	t.lock.Lock()
	if c, i := t.slot(fd); c != nil {
		bitmap(c.closeOnExec[:]).set(i, on)
	}
	t.lock.Unlock()
}

// Limit returns the number below which new descriptors lie, and how many are open.
func (t *Table) Limit() (limit FD, open int) {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.limit, t.count
}

// SetLimit changes it, to MaxFiles at most.
func (t *Table) SetLimit(limit FD) {
	t.lock.Lock()
	t.limit = limit
	t.lock.Unlock()
}

// NextOpen returns the lowest open descriptor from fd on, or one that is not Valid.
func (t *Table) NextOpen(fd FD) FD {
	if !fd.Valid() {
		return fd
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	// Nearly every chunk is absent, so that case must be quick: interrupts are off.
	first := int(fd / chunkFiles)
	for n, c := range t.chunks[first:] {
		if c == nil {
			continue
		}
		base := FD((first + n) * chunkFiles)
		if i := bitmap(c.open[:]).next(int(max(fd-base, 0)), true); i < chunkFiles {
			return base + FD(i)
		}
	}
	return abi.MaxFiles
}

// CopyTo gives an empty table the same descriptors and limit. If it fails, some may have been copied.
func (t *Table) CopyTo(to *Table) unix.Errno {
	to.limit, _ = t.Limit()
	for fd := t.NextOpen(0); fd.Valid(); fd = t.NextOpen(fd + 1) {
		var f *File
		t.lock.Lock()
		c, i := t.slot(fd)
		closeOnExec := bitmap(c.closeOnExec[:]).has(i)
		if c.files[i] != nil {
			f = c.files[i].Ref()
		}
		t.lock.Unlock()
		if f == nil {
			continue
		}
		if err := to.Replace(fd, f, closeOnExec); err != 0 {
			return err
		}
	}
	return 0
}

// Exec closes the descriptors that have FD_CLOEXEC.
func (t *Table) Exec() {
	for fd := t.NextOpen(0); fd.Valid(); fd = t.NextOpen(fd + 1) {
		if t.CloseOnExec(fd) {
			t.Close(fd)
		}
	}
}

// CloseAll closes every descriptor, and frees what t has grown into. Nothing may add to t meanwhile.
func (t *Table) CloseAll() {
	for fd := t.NextOpen(0); fd.Valid(); fd = t.NextOpen(fd + 1) {
		t.Close(fd)
	}
	for i := range t.chunks {
		if c := t.chunks[i]; c != nil {
			t.lock.Lock()
			t.chunks[i] = nil
			t.lock.Unlock()
			mem.Delete(c)
		}
	}
}

// Memory returns about how many bytes CloseAll would free. It takes no reference, since to drop one may be to
// close the file, and its caller may be in a page fault of that file's file system.
func (t *Table) Memory() (size uint64) {
	for fd := t.NextOpen(0); fd.Valid(); fd = t.NextOpen(fd + 1) {
		t.lock.Lock()
		if c, i := t.slot(fd); c != nil && c.files[i] != nil {
			size += c.files[i].ops.Memory() / uint64(c.files[i].refs.Load()) // its descriptors share it
		}
		t.lock.Unlock()
	}
	return size
}
