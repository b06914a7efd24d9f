//go:build linux

package proc

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/elf"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A process's addresses, from the top: the vDSO, the stack, and what mmap hands
// out, each a guard page apart. The lowest pages stay unmapped, to catch nil.
const (
	stackTop  = vdsoAddress - arch.PageSize
	stackSize = abi.StackSize

	// MapBottom and MapTop bound the addresses that mmap chooses from.
	MapBottom = 0x10000
	MapTop    = stackTop - stackSize - arch.PageSize
)

// An image is a program that has been loaded: all that an exec replaces.
type image struct {
	name       abi.Name
	space      *vm.Space
	runtime    Runtime // or nil
	executable vfs.Executable

	entry, sp uintptr
	segments  vm.Range
	// Where its strings began, one run after the other.
	arguments, environment vm.Buffer
}

// release frees an image, though not its Runtime, once no task is using it.
func (im *image) release() {
	im.space.Unref()
	im.executable.Unref()
}

// load fills an empty image. If memory runs out it calls the OOM killer, unless t is nil.
func (t *Thread) load(im *image, c *command, tier mem.Tier) unix.Errno {
	for unread := c.rest; ; c.rest = unread {
		finished := exits.finished.Load()
		if err := im.load(c, tier); err != unix.ENOMEM || t == nil || !t.awaitMemory(forCall, finished) {
			return err
		}
	}
}

func (im *image) load(c *command, tier mem.Tier) unix.Errno {
	if !c.program.Type().IsRegular() {
		return unix.EACCES
	}
	if err := c.program.Access(unix.X_OK); err != 0 {
		return err
	}
	f, err := c.program.Open(unix.O_RDONLY, tier)
	if err != 0 {
		return err
	}
	defer f.Unref()
	var program elf.Program
	file, err := readHeaders(f, &program, tier)
	if err != 0 {
		return err
	}

	im.executable, err = c.program.Run(tier)
	if err != 0 {
		return err
	}
	im.name, im.entry, im.space = c.name, uintptr(program.Entry), vm.NewSpace(tier)
	if im.space == nil {
		im.executable.Unref()
		return unix.ENOMEM
	}
	err = im.mapProgram(&program, file)
	if err == 0 {
		err = im.buildStack(c, &program)
	}
	if err != 0 {
		im.release()
		return err
	}
	im.runtime = runtimeFor(file.Bytes(), tier)
	return 0
}

// readHeaders returns an executable file's contents. Unless that is packed, its headers must be in its first page.
func readHeaders(f *vfs.File, program *elf.Program, tier mem.Tier) (vm.Backing, unix.Errno) {
	file, err := f.Backing()
	s, statErr := f.Stat()
	if err != 0 || statErr != 0 {
		return file, cmp.Or(statErr, err)
	}
	file = file.Slice(0, uintptr(s.Size))
	head := file.Bytes()
	if head == nil {
		page := mem.New[[arch.PageSize]byte](tier)
		if page == nil {
			return file, unix.ENOMEM
		}
		defer mem.Delete(page)
		head = page[:min(file.Size, arch.PageSize)]
		if err := file.Slice(0, arch.PageSize).CopyTo(head); err != 0 {
			return file, err
		}
	}
	if elf.ParseHead(head, uint64(file.Size), machine, program) != nil {
		return file, unix.ENOEXEC
	}
	return file, 0
}

func accessIf(allowed bool, access arch.Access) arch.Access {
	if allowed {
		return access
	}
	return 0
}

// mapProgram lays out a program's segments, its stack and the vDSO.
func (im *image) mapProgram(program *elf.Program, file vm.Backing) unix.Errno {
	space := im.space
	space.Map(vm.Region{Range: vm.Range{Start: stackTop - stackSize, End: stackTop}, Access: arch.Read | arch.Write})
	space.Map(vm.Region{
		Range: vm.Range{Start: vdsoAddress, End: vdsoAddress + arch.PageSize}, Access: arch.Read | arch.Execute,
		Backing: vm.InImage(vm.BytesOf(&vdso)), At: vdsoAddress,
	})
	for _, s := range program.Segments() {
		address := uintptr(s.Address)
		region := vm.Region{
			Range:   vm.Range{Start: mem.PageDown(address), End: mem.PageUp(address + uintptr(s.Size))},
			Access:  accessIf(s.Read, arch.Read) | accessIf(s.Write, arch.Write) | accessIf(s.Execute, arch.Execute),
			Backing: file.Slice(uintptr(s.Offset), uintptr(s.FileSize)), At: address,
		}
		if region.Start == 0 || region.End > MapTop {
			return unix.ENOEXEC
		}
		if space.Map(region) != vm.OK {
			return unix.ENOMEM
		}
		im.segments = vm.Range{Start: cmp.Or(im.segments.Start, region.Start), End: region.End}
	}
	return 0
}

// Keys of the auxiliary vector.
const (
	atIgnore       = 1
	atHeaders      = 3
	atHeaderSize   = 4
	atHeaderCount  = 5
	atPageSize     = 6
	atEntry        = 9
	atCapabilities = 16
	atRandom       = 25
	atVDSO         = 33
)

// buildStack writes what a program finds at its start, and sets its stack
// pointer. From there up lie argc, the arguments' addresses and the
// environment's, each list ended by 0, the auxiliary vector, a random seed and
// the strings.
func (im *image) buildStack(c *command, program *elf.Program) (err unix.Errno) {
	const word = unsafe.Sizeof(uintptr(0))
	var seed [16]byte
	seedAt, seedKey := stackTop-c.rest.len()-uintptr(len(seed)), uintptr(atIgnore)
	if kernel.Random(seed[:]) {
		seedKey = atRandom
	}
	auxiliary := [...][2]uintptr{
		{seedKey, seedAt},
		{atHeaders, uintptr(program.Headers)},
		{atHeaderSize, elf.HeaderSize},
		{atHeaderCount, uintptr(program.HeaderCount)},
		{atPageSize, arch.PageSize},
		{atEntry, uintptr(program.Entry)},
		{atCapabilities, hardwareCapabilities()},
		{atVDSO, vdsoAddress},
		{},
	}
	argc, strings := uintptr(c.Args), uintptr(c.Args)+uintptr(c.Env)
	stringsAt := stackTop - c.rest.len()
	sp := (seedAt - unsafe.Sizeof(auxiliary) - (strings+3)*word) &^ 15
	write := func(address uintptr, p []byte) {
		if im.space.Write(address, p) != vm.OK {
			err = unix.ENOMEM
		}
	}
	write(seedAt, seed[:])
	write(sp, vm.BytesOf(&argc))
	write(sp+(strings+3)*word, vm.BytesOf(&auxiliary))

	found, start := uintptr(0), stringsAt
	im.arguments.Len = 0
	for at := stringsAt; at < stackTop && err == 0; {
		var chunk [256]byte
		p := chunk[:min(stackTop-at, uintptr(len(chunk)))]
		err = c.rest.take(p)
		if err != 0 {
			break
		}
		write(at, p)
		for _, b := range p {
			at++
			if b == 0 && found < strings {
				slot := 1 + found // after argc
				if found >= argc {
					slot++ // and after the 0 that ends the arguments
				}
				write(sp+slot*word, vm.BytesOf(&start))
				found, start = found+1, at
				if found == argc {
					im.arguments.Len = at - stringsAt
				}
			}
		}
	}
	if err == 0 && (found != strings || start != stackTop) {
		err = unix.EINVAL
	}
	im.sp, im.arguments.Address = sp, stringsAt
	im.environment = vm.Buffer{Address: stringsAt, Len: stackTop - stringsAt}.After(im.arguments.Len)
	return err
}
