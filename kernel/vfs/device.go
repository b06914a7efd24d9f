//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A Device is st_rdev: Linux's major number, times 256, and its minor one.
type Device uint64

// The devices.
const (
	Null     Device = 1<<8 | 3
	Zero     Device = 1<<8 | 5
	Full     Device = 1<<8 | 7
	Random   Device = 1<<8 | 8
	URandom  Device = 1<<8 | 9
	Terminal Device = 5 << 8 // the controlling terminal, which no program has
)

// A deviceFile is a device that is open. With no Device, it is any inode that has been opened with O_PATH.
type deviceFile struct {
	File
	device Device
}

var deviceFiles mem.Cache[deviceFile]

func (n Inode) openDevice(flags int, tier mem.Tier) (*File, unix.Errno) {
	switch s, err := n.Stat(); {
	case err != 0:
		return nil, err
	case s.Device == Null, s.Device == Zero, s.Device == Full, s.Device == Random, s.Device == URandom:
		return n.newDeviceFile(s.Device, flags, tier)
	}
	return nil, unix.ENXIO
}

func (n Inode) openPathOnly(tier mem.Tier) (*File, unix.Errno) {
	if n.volume == &unnamed {
		return nil, unix.ENXIO // or a chain of such files could be as long as the program liked
	}
	return n.newDeviceFile(0, unix.O_PATH, tier)
}

func (n Inode) newDeviceFile(device Device, flags int, tier mem.Tier) (*File, unix.Errno) {
	f := deviceFiles.New(tier)
	if f == nil {
		return nil, unix.ENOMEM
	}
	f.init(f, flags)
	f.inode, f.device = n.Ref(), device
	return &f.File, 0
}

// IsZero reports whether f is /dev/zero, to map which is to ask for plain memory.
func (f *File) IsZero() bool {
	d, ok := f.ops.(*deviceFile)
	return ok && d.device == Zero
}

func (f *deviceFile) Read(b vm.Buffer) (n uintptr, err unix.Errno) {
	switch f.device {
	case Null:
		return 0, 0
	case Random, URandom:
		n, err = ReadRandom(b)
	default:
		n, err = generate(b, vm.Zeros[:], false)
	}
	if n > 0 {
		return n, 0
	}
	return 0, err
}

// ReadRandom fills b with random bytes, or is EIO if the machine has no entropy.
func ReadRandom(b vm.Buffer) (uintptr, unix.Errno) {
	var chunk [256]byte
	return generate(b, chunk[:], true)
}

// generate fills b with one chunk after another, until a signal comes.
func generate(b vm.Buffer, chunk []byte, random bool) (n uintptr, err unix.Errno) {
	for size := b.Len; b.Len > 0 && err == 0 && (n == 0 || !kernel.Current().SignalPending()); n = size - b.Len {
		p := b.Fit(chunk)
		if random && !kernel.Random(p) {
			return 0, unix.EIO
		}
		err = b.Put(p)
	}
	return n, err
}

func (f *deviceFile) Write(b vm.Buffer) (uintptr, unix.Errno) {
	if f.device == Full {
		return 0, unix.ENOSPC
	}
	return b.Len, 0
}

func (f *deviceFile) Poll() kernel.Events { return Readable | Writable }
func (f *deviceFile) Memory() uint64      { return uint64(unsafe.Sizeof(*f)) }
func (f *deviceFile) Release()            { deviceFiles.Delete(f) }
