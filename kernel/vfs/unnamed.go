//go:build linux

package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A pipe or the console has no inode, and yet /dev/stdout leads to it. So each such File
// passes for an inode of a volume that is mounted nowhere, with its own address as the Handle.

const unnamedID VolumeID = 1

var unnamed = Volume{FS: &unnamedFS, id: unnamedID}

var unnamedFS unnamedFiles

type unnamedFiles struct{ Defaults }

func fileOf(h Handle) *File { return (*File)(arch.At(uintptr(h))) }

// Inode returns a reference to f's.
func (f *File) Inode() Inode {
	if f.inode.Exists() {
		return f.inode.Ref()
	}
	return Inode{volume: &unnamed, handle: Handle(unsafe.Pointer(f.Ref())), kind: f.mode.Type()}
}

func (*unnamedFiles) Ref(h Handle)                     { fileOf(h).Ref() }
func (*unnamedFiles) Unref(h Handle)                   { fileOf(h).Unref() }
func (*unnamedFiles) Stat(o Opened) (Stat, unix.Errno) { return fileOf(o.Inode).Stat() }
func (*unnamedFiles) Space() (Space, unix.Errno)       { return Space{Magic: unix.PIPEFS_MAGIC}, 0 }
func (*unnamedFiles) Locate(Handle) Location           { return Location{} }
func (*unnamedFiles) Change(Opened, Change) unix.Errno { return unix.EPERM }

func (*unnamedFiles) Lookup(Handle, string) (Handle, Mode, unix.Errno) { return 0, 0, unix.ENOTDIR }
func (*unnamedFiles) NextEntry(Opened, int64) (DirEntry, unix.Errno)   { return DirEntry{}, unix.ENOTDIR }
func (*unnamedFiles) ReadAt(Opened, vm.Buffer, int64) (uintptr, unix.Errno) {
	return 0, unix.ESPIPE
}

// An alias is another open file for the same stream. It has flags of its own: Go makes
// what it opens non-blocking, which must not happen to its os.Stdout.
type alias struct {
	File
	of *File
}

var aliases mem.Cache[alias]

func (f *File) reopen(flags int, tier mem.Tier) (*File, unix.Errno) {
	if a, ok := f.ops.(*alias); ok {
		f = a.of
	}
	if f.Epoll() != nil {
		return nil, unix.ENXIO
	}
	a := aliases.New(tier)
	if a == nil {
		return nil, unix.ENOMEM
	}
	a.init(a, flags)
	a.of, a.queue, a.id, a.mode = f.Ref(), f.queue, f.id, f.mode
	if !(a.reads() && f.reads() || a.writes() && f.writes()) {
		a.Unref()
		return nil, unix.EACCES
	}
	if f.access != unix.O_RDWR {
		a.access = f.access // os.Create asks for both
	}
	return &a.File, 0
}

func (a *alias) Read(b vm.Buffer) (uintptr, unix.Errno)  { return a.of.ops.Read(b) }
func (a *alias) Write(b vm.Buffer) (uintptr, unix.Errno) { return a.of.ops.Write(b) }
func (a *alias) Poll() kernel.Events                     { return a.of.ops.Poll() }
func (a *alias) Memory() uint64                          { return uint64(unsafe.Sizeof(*a)) }

func (a *alias) Release() {
	a.of.Unref()
	aliases.Delete(a)
}
