//go:build linux

package procfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A file is made a record at a time, so that a long one needs no more memory than a short one.
// Most have a single record, and so show one instant however they are read.

// A renderer prints the next record, and reports whether there may be another.
type renderer func(*reader) (more bool)

// A reader is an open file.
type reader struct {
	lock kernel.Mutex
	node node

	// For the renderer.
	process     *proc.Process // if the file is about one, and then there is a description of it too
	description proc.Description
	cursor      uintptr // its own, from 0
	mount       vfs.Inode
	path        vfs.PathRoom

	start  int64  // the offset of the record
	record []byte // in room
	more   bool
	room   [3000]byte
}

const _ = 2*arch.PageSize - unsafe.Sizeof(reader{})

func readerOf(o vfs.Opened) *reader { return (*reader)(arch.At(uintptr(o.State))) }

func (r *reader) printf(format string, args ...any) {
	r.record = text.Append(r.record, format, args...)
}

func (*FS) Open(h vfs.Handle, _ int, tier mem.Tier) (vfs.OpenState, unix.Errno) {
	if nodes[nodeOf(h).kind].render == nil {
		return 0, 0
	}
	r := mem.New[reader](tier)
	if r == nil {
		return 0, unix.ENOMEM
	}
	r.node, r.more = nodeOf(h), true
	return vfs.OpenState(unsafe.Pointer(r)), 0
}

func (*FS) Close(o vfs.Opened) {
	if o.State != 0 {
		mem.Delete(readerOf(o))
	}
}

// ReadAt starts afresh at offset 0. That is how Go's runtime follows a quota.
func (*FS) ReadAt(o vfs.Opened, b vm.Buffer, offset int64) (total uintptr, err unix.Errno) {
	r := readerOf(o)
	if err := kernel.Interruptibly(func() kernel.Outcome { return r.lock.Lock() }); err != 0 {
		return 0, err
	}
	defer r.lock.Unlock()
	if offset == 0 || offset < r.start {
		r.start, r.record, r.more, r.cursor, r.mount = 0, nil, true, 0, vfs.Inode{}
	}
	for b.Len > 0 && err == 0 {
		if skip := offset - r.start; skip < int64(len(r.record)) {
			part := b.Fit(r.record[skip:])
			if err = b.Put(part); err == 0 {
				total, offset = total+uintptr(len(part)), offset+int64(len(part))
			}
		} else if r.more {
			err = r.renderNext()
		} else {
			break
		}
	}
	return total, err
}

func (r *reader) renderNext() unix.Errno {
	row := &nodes[r.node.kind]
	r.start, r.record = r.start+int64(len(r.record)), r.room[:0]
	if row.parent != processDir {
		r.more = row.render(r)
		return 0
	}
	if !proc.Inspect(r.node.pid(), func(p *proc.Process) {
		r.process, r.description = p, proc.Description{}
		p.Describe(&r.description)
		r.more = row.render(r)
	}) {
		return unix.ESRCH
	}
	return 0
}
