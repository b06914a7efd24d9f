// Package uefi calls the few of UEFI's boot services that it takes to leave them
// (UEFI Specification 2.10, chapters 4, 7 and 12).
//
// It runs before the image is at its linked address, and so uses no address
// that the linker has stored. Under UEFI, addresses are physical.
package uefi

import (
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/kernel/dev/screen"
)

// Firmware is what UEFI passes to a program that it starts.
type Firmware struct {
	System *System
	Image  Handle
}

// A Handle is the firmware's name for something.
type Handle uintptr

// System is EFI_SYSTEM_TABLE.
type System struct {
	_          [8]uintptr
	output     *textOutput
	_          [3]uintptr
	boot       *bootServices
	tableCount uintptr
	tables     *table
}

// A service is the address of one of the firmware's functions.
type service uintptr

type textOutput struct{ _, outputString service }

type bootServices struct {
	_                [5]uintptr
	allocatePages    service
	_                service
	getMemoryMap     service
	_                [19]service
	exit             service
	_                service
	exitBootServices service
	_                service
	stall            service
	_                [8]service
	locateProtocol   service
}

// A table is an entry of the system's configuration table.
type table struct {
	id      guid
	address uint64
}

type guid struct {
	a    uint32
	b, c uint16
	d    [8]byte
}

var (
	deviceTreeID = guid{0xb1b621d5, 0xf19c, 0x41a5, [8]byte{0x83, 0x0b, 0xd9, 0x15, 0x2c, 0x69, 0xaa, 0xe0}}
	acpiID       = guid{0x8868e871, 0xe4f1, 0x11d3, [8]byte{0xbc, 0x22, 0x00, 0x80, 0xc7, 0x3c, 0x88, 0x81}}
	graphicsID   = guid{0x9042a9de, 0x23dc, 0x4a38, [8]byte{0x96, 0xfb, 0x7a, 0xde, 0xd0, 0x80, 0x51, 0x6a}}
)

// A status is what a service returns.
type status uintptr

const (
	success     status = 0
	unsupported status = 1<<63 | 3
)

// call takes a pointer as a number, which is sound since no stack ever moves.
func call(s service, a, b, c, d, e uintptr) status

func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// DeviceTree returns the address of the device tree, or 0.
func (f Firmware) DeviceTree() uint64 { return f.table(&deviceTreeID) }

// HasACPI reports whether there are ACPI tables.
func (f Firmware) HasACPI() bool { return f.table(&acpiID) != 0 }

func (f Firmware) table(id *guid) uint64 {
	for _, t := range unsafe.Slice(f.System.tables, f.System.tableCount) {
		if t.id == *id {
			return t.address
		}
	}
	return 0
}

// Print shows ASCII text on the firmware's console.
func (f Firmware) Print(text string) {
	out := f.System.output
	for i := 0; i < len(text) && out != nil; i++ {
		results.character = [2]uint16{uint16(text[i])}
		call(out.outputString, address(out), address(&results.character), 0, 0, 0)
	}
}

// results holds what services read and write through pointers. The compiler
// cannot see that they do, and would be free to keep a local in a register.
var results struct {
	character                 [2]uint16
	pages                     uint64
	graphics                  *graphicsOutput
	mapSize, mapKey, itemSize uintptr
	mapVersion                uint32
}

// GiveUp waits, and then returns to whatever started the program.
func (f Firmware) GiveUp(after time.Duration) {
	call(f.System.boot.stall, uintptr(after/time.Microsecond), 0, 0, 0, 0)
	for {
		call(f.System.boot.exit, uintptr(f.Image), uintptr(unsupported), 0, 0, 0)
	}
}

const pageSize = 4096

// Allocate returns the address of size bytes of RAM.
func (f Firmware) Allocate(size uint64) (start uint64, ok bool) {
	const anywhere, loaderCode = 0, 1
	s := call(f.System.boot.allocatePages, anywhere, loaderCode, uintptr(size+pageSize-1)/pageSize, address(&results.pages), 0)
	return results.pages, s == success
}

type graphicsOutput struct {
	_    [3]service
	mode *struct {
		_    [2]uint32
		info *struct {
			_, width, height, format uint32
			_                        [4]uint32
			pixelsPerRow             uint32
		}
		_           uintptr
		framebuffer uint64
	}
}

// Framebuffer returns the address of the screen's pixels, or 0 if there is no
// screen or the firmware alone can draw on it.
func (f Firmware) Framebuffer() (start uint64, mode screen.Mode) {
	const lastPlainFormat, pixelSize = 1, 4 // RGB and BGR, a byte each and one spare
	if call(f.System.boot.locateProtocol, address(&graphicsID), 0, address(&results.graphics), 0, 0) != success {
		return 0, mode
	}
	m := results.graphics.mode
	if m == nil || m.info == nil || m.info.format > lastPlainFormat {
		return 0, mode
	}
	return m.framebuffer, screen.Mode{
		Width: int(m.info.width), Height: int(m.info.height),
		PixelSize: pixelSize, Pitch: int(m.info.pixelsPerRow) * pixelSize,
	}
}

// Leave ends the boot services, and adds to free the RAM that the kernel may use.
func (f Firmware) Leave(free *firmware.Ranges) (ok bool) {
	// The map may change between getting it and leaving, which then has to be tried again.
	const room, tries = 256 << 10, 3
	items, ok := f.Allocate(room)
	if !ok {
		return false
	}
	boot, r := f.System.boot, &results
	for range tries {
		r.mapSize = room
		if call(boot.getMemoryMap, address(&r.mapSize), uintptr(items), address(&r.mapKey), address(&r.itemSize), address(&r.mapVersion)) != success {
			return false
		}
		if r.itemSize < firmware.UEFIItemSize {
			return false
		}
		if call(boot.exitBootServices, uintptr(f.Image), r.mapKey, 0, 0, 0) != success {
			continue
		}
		free.AddUEFI(unsafe.Slice((*byte)(unsafe.Add(nil, items)), min(r.mapSize, room)), uint64(r.itemSize))
		return true
	}
	return false
}
