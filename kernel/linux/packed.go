//go:build linux

package linux

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A packedFile is an open file or directory of the image's archive.
type packedFile struct {
	file
	entry archive.Entry
	// In a directory, it is where in the archive the listing goes on.
	offset atomic.Int64
}

func (f *packedFile) read(_ *thread, b vm.Buffer) (uintptr, errno) {
	for {
		offset := f.offset.Load()
		n, err := f.readAt(b, offset)
		if f.offset.CompareAndSwap(offset, offset+int64(n)) {
			return n, err
		}
	}
}

func (f *packedFile) readAt(b vm.Buffer, offset int64) (uintptr, errno) {
	if isDirectory(&f.entry) {
		return 0, unix.EISDIR
	}
	p := b.Fit(f.entry.Data[min(offset, int64(len(f.entry.Data))):])
	if err := b.Put(p); err != 0 {
		return 0, err
	}
	return uintptr(len(p)), 0
}

func (f *packedFile) write(*thread, vm.Buffer) (uintptr, errno) { return 0, unix.EBADF }
func (f *packedFile) poll() uint32                              { return unix.EPOLLIN }
func (f *packedFile) release()                                  { mem.Delete(f) }

// A nullFile is /dev/null.
type nullFile struct{ file }

func (f *nullFile) read(*thread, vm.Buffer) (uintptr, errno)      { return 0, 0 }
func (f *nullFile) write(_ *thread, b vm.Buffer) (uintptr, errno) { return b.Len, 0 }
func (f *nullFile) poll() uint32                                  { return unix.EPOLLIN | unix.EPOLLOUT }
func (f *nullFile) release()                                      { mem.Delete(f) }

// withPacked calls use with a descriptor's packed file, or returns otherwise if
// it is of another kind.
func (t *thread) withPacked(fd int, otherwise errno, use func(*packedFile) (uintptr, errno)) (uintptr, errno) {
	return t.withFile(fd, func(f *file) (uintptr, errno) {
		if p, ok := f.object.(*packedFile); ok {
			return use(p)
		}
		return 0, otherwise
	})
}

// pread64(fd, buffer, length, offset) reads at an offset.
func (t *thread) pread(a *args) (uintptr, errno) {
	if int64(a[3]) < 0 {
		return 0, unix.EINVAL
	}
	return t.withPacked(a.int(0), unix.ESPIPE, func(f *packedFile) (uintptr, errno) {
		return f.readAt(vm.Buffer{Address: a[1], Len: a[2]}, int64(a[3]))
	})
}

// lseek(fd, offset, whence) moves a file's offset.
func (t *thread) lseek(a *args) (uintptr, errno) {
	return t.withPacked(a.int(0), unix.ESPIPE, func(f *packedFile) (uintptr, errno) {
		offset := int64(a[1])
		switch a.int(2) {
		case unix.SEEK_SET:
		case unix.SEEK_CUR:
			offset += f.offset.Load()
		case unix.SEEK_END:
			offset += int64(len(f.entry.Data))
		default:
			return 0, unix.EINVAL
		}
		if offset < 0 {
			return 0, unix.EINVAL
		}
		f.offset.Store(offset)
		return uintptr(offset), 0
	})
}

// getdents64(fd, buffer, length) lists a directory, without "." and "..".
func (t *thread) getdents(a *args) (uintptr, errno) {
	return t.withPacked(a.int(0), unix.ENOTDIR, func(f *packedFile) (uintptr, errno) {
		if !isDirectory(&f.entry) {
			return 0, unix.ENOTDIR
		}
		size := uintptr(uint32(a[2]))
		b := vm.Buffer{Address: a[1], Len: size}
		var err errno
		for err == 0 {
			e, ok := packed.NextIn(f.entry.Name, int(f.offset.Load()))
			if !ok {
				break
			}
			if err = putDirent(&b, &e, e.Name[lastSlash(e.Name)+1:]); err == 0 {
				f.offset.Store(int64(e.Next))
			}
		}
		if b.Len < size {
			return size - b.Len, 0
		}
		return 0, err
	})
}

func putDirent(b *vm.Buffer, e *archive.Entry, name string) errno {
	const typeShift = 12 // from a mode's S_IFMT bits
	d := unix.Dirent{Ino: inodeOf(e), Off: int64(e.Next), Type: uint8(e.Mode & unix.S_IFMT >> typeShift)}
	record, nameAt := vm.BytesOf(&d), unsafe.Offsetof(d.Name)
	n := copy(record[nameAt:nameAt+uintptr(len(d.Name))-1], name)
	d.Reclen = uint16((nameAt + uintptr(n) + 8) &^ 7)
	if uintptr(d.Reclen) > b.Len {
		return unix.EINVAL
	}
	return b.Put(record[:d.Reclen])
}

// inodeOf makes a number from e's place in the archive, where the root's is -1.
func inodeOf(e *archive.Entry) uint64 { return uint64(e.Offset + 2) }

// fstat(fd, status) describes an open file. The console is a FIFO.
func (t *thread) fstat(a *args) (uintptr, errno) {
	return t.withFile(a.int(0), func(f *file) (uintptr, errno) {
		switch o := f.object.(type) {
		case *packedFile:
			return 0, storeStatus(a[1], &o.entry)
		case *nullFile:
			return 0, storeStatus(a[1], &nullEntry)
		}
		return 0, storeStatus(a[1], &archive.Entry{Mode: unix.S_IFIFO | 0o600, Offset: -2})
	})
}

func storeStatus(address uintptr, e *archive.Entry) errno {
	const blockSize = 512
	size, at := int64(len(e.Data)), unix.Timespec{Sec: e.ModTime}
	return vm.Store(address, &unix.Stat_t{
		Ino: inodeOf(e), Mode: e.Mode, Nlink: 1, Size: size, Blksize: 4096, Blocks: (size + blockSize - 1) / blockSize,
		Atim: at, Mtim: at, Ctim: at,
	})
}

var packedPager vm.ImagePager

func backingOf(e *archive.Entry) vm.Backing {
	return packedPager.All().Slice(uintptr(e.DataOffset), uintptr(len(e.Data)))
}
