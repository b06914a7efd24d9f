//go:build linux

package linux

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/internal/elf"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A Boot is what the first program starts from.
type Boot struct {
	Command    []byte // a packed abi.Command
	Archive    archive.Archive
	Time       time.Duration // when the uptime was 0, since 1970
	Lab        Lab
	FineTimers bool
	WakeEarly  bool
	Machine    *abi.Machine
}

var packed archive.Index

// Start starts the first program. When that ends, the machine powers off.
func Start(boot *Boot) {
	room := mem.NewSlice[uint32](boot.Archive.Len(), mem.Vital)
	if room == nil {
		kernel.Fatalf("too little memory to list the image's files")
	}
	packed, lab, hardware = boot.Archive.Index(room), boot.Lab, boot.Machine
	packedPager.Store = boot.Archive
	fineTimers, wakeEarly = boot.FineTimers, boot.WakeEarly
	buildVDSO(boot.Time)
	openConsole()

	var c command
	p, err := (*process)(nil), c.parse(commandSource{kernel: boot.Command})
	if err == 0 {
		p, err = newProcess(&c, kernel.FirstProgram, mem.Vital, nil)
	}
	switch err {
	case 0:
	case unix.ENOMEM, unix.EAGAIN:
		kernel.Fatalf("too little memory to start %s", c.path.String())
	default:
		kernel.Fatalf("cannot start %s: it is missing from the image, or not a static executable for this machine (errno %d)", c.path.String(), int(err))
	}
	for fd := range console {
		console[fd].hold()
		p.files.replace(fd, &console[fd].file, false)
	}
	announceProgram()
	p.first.start()
}

// newProcess loads a program. Once it has its descriptors, its first thread
// must be started.
func newProcess(c *command, pid abi.TaskID, tier mem.Tier, parent *thread) (*process, errno) {
	entry, err := c.path.find()
	var program elf.Program
	switch {
	case err != 0:
		return nil, err
	case entry.Mode&unix.S_IFMT != unix.S_IFREG || entry.Mode&unix.S_IXUSR == 0:
		return nil, unix.EACCES
	case elf.Parse(entry.Data, machine, &program) != nil:
		return nil, unix.ENOEXEC
	case c.Affinity&kernel.Online() == 0:
		return nil, unix.EINVAL
	}

	p := mem.New[process](tier)
	if p == nil {
		return nil, unix.ENOMEM
	}
	p.name, p.dir, p.tier = abi.NameOf(c.path.base()), c.dir, tier
	if p.space = vm.NewSpace(tier); p.space == nil {
		mem.Delete(p)
		return nil, unix.ENOMEM
	}
	var sp uintptr
	if err = mapProgram(p.space, &program, backingOf(&entry)); err == 0 {
		sp, err = buildStack(p.space, c, &program)
	}
	if err == 0 {
		if p.first = p.newThread(pid, parent, c.Affinity); p.first == nil {
			err = unix.EAGAIN
		}
	}
	if err != 0 {
		p.space.Delete()
		mem.Delete(p)
		return nil, err
	}
	p.pid = p.first.ID()
	p.holds.Add(1)
	p.first.Context().InitUser(uintptr(program.Entry), sp)
	return p, 0
}

// mapProgram lays out a program's segments, its stack and the vDSO.
func mapProgram(space *vm.Space, program *elf.Program, file vm.Backing) errno {
	space.Map(vm.Region{Range: vm.Range{Start: stackTop - stackSize, End: stackTop}, Access: arch.Read | arch.Write})
	space.Map(vm.Region{
		Range: vm.Range{Start: vdsoAddress, End: vdsoAddress + arch.PageSize}, Access: arch.Read | arch.Execute,
		Backing: vdsoPager.All(), At: vdsoAddress,
	})
	for _, s := range program.Segments() {
		address := uintptr(s.Address)
		region := vm.Region{
			Range:   vm.Range{Start: mem.PageDown(address), End: mem.PageUp(address + uintptr(s.Size))},
			Access:  flagIf(s.Read, arch.Read) | flagIf(s.Write, arch.Write) | flagIf(s.Execute, arch.Execute),
			Backing: file.Slice(uintptr(s.Offset), uintptr(len(s.Data))), At: address,
		}
		if region.Start == 0 || region.End > mmapTop || space.Map(region) != vm.OK {
			return unix.ENOEXEC
		}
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

// buildStack writes what a program finds at its start, and returns its stack
// pointer. From there up lie argc, the arguments' addresses and the
// environment's, each list ended by 0, the auxiliary vector, a random seed and
// the strings.
func buildStack(space *vm.Space, c *command, program *elf.Program) (sp uintptr, err errno) {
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
	sp = (seedAt - unsafe.Sizeof(auxiliary) - (strings+3)*word) &^ 15
	write := func(address uintptr, p []byte) {
		if space.Write(address, p) != vm.OK {
			err = unix.ENOMEM
		}
	}
	write(seedAt, seed[:])
	write(sp, vm.BytesOf(&argc))
	write(sp+(strings+3)*word, vm.BytesOf(&auxiliary))

	found, start := uintptr(0), stringsAt
	for at := stringsAt; at < stackTop && err == 0; {
		var chunk [256]byte
		p := chunk[:min(stackTop-at, uintptr(len(chunk)))]
		if err = c.rest.take(p); err != 0 {
			break
		}
		write(at, p)
		for _, b := range p {
			if at++; b == 0 && found < strings {
				write(sp+(1+found+flagIf[uintptr](found >= argc, 1))*word, vm.BytesOf(&start))
				found, start = found+1, at
			}
		}
	}
	if err == 0 && (found != strings || start != stackTop) {
		err = unix.EINVAL
	}
	return sp, err
}
