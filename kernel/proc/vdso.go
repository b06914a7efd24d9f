//go:build linux

package proc

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
)

// The vDSO is a one-page shared library, mapped into every program, that reads
// the clock without a system call. It holds just what Go's runtime looks at.
var vdso vdsoImage

const vdsoAddress = arch.UserTop - arch.PageSize

// The two clocks that it reads.
//
//lint:ignore U1000 the assembly's
const wallClock, monotonicClock = unix.CLOCK_REALTIME, unix.CLOCK_MONOTONIC

// BootTime returns when the uptime was 0, since 1970.
func BootTime() time.Duration { return vdso.bootTime }

// WallClock returns the time since 1970.
func WallClock() time.Duration { return BootTime() + arch.Uptime() }

type vdsoImage struct {
	header   elfHeader
	segments [2]elfSegment
	dynamic  [5]struct{ tag, value uintptr }
	symbols  [2]elfSymbol
	hash     [6]uint32
	version  elfVersion
	names    [36]byte

	// Read by the code.
	origin, scale uint64        // as in arch.Clock
	bootTime      time.Duration // since 1970

	code [256]byte
}

// The parts of ELF that it needs (System V ABI, chapters 4 and 5).
type (
	elfHeader struct {
		ident                       [16]byte
		kind, machine               uint16
		version                     uint32
		_, segmentsAt, _            uintptr
		_                           uint32
		size, segmentSize, segments uint16
		_                           [3]uint16
	}
	elfSegment struct {
		kind, flags                           uint32
		offset, address, _, fileSize, size, _ uintptr
	}
	elfSymbol struct {
		name     uint32
		info, _  uint8
		section  uint16
		value, _ uintptr
	}
	elfVersion struct {
		version, flags, index, _ uint16
		_                        [3]uint32
	}
)

// vdsoCode is set by the assembly.
var vdsoCode *[len(vdso.code)]byte

func buildVDSO(bootTime time.Duration) {
	const (
		sharedObject, loadSegment, dynamicSegment    = 3, 1, 2
		readable, executable                         = 4, 1
		hashTag, namesTag, symbolsTag, versionsTag   = 4, 5, 6, 0x6ffffffc
		globalFunction, someSection, baseVersionFlag = 0x12, 1, 1
	)
	v := &vdso
	v.header = elfHeader{
		kind: sharedObject, machine: uint16(machine), version: 1, segmentsAt: unsafe.Offsetof(v.segments),
		size: uint16(unsafe.Sizeof(v.header)), segmentSize: uint16(unsafe.Sizeof(v.segments[0])), segments: 2,
	}
	copy(v.header.ident[:], "\x7fELF\x02\x01\x01")
	dynamicAt, dynamicSize := unsafe.Offsetof(v.dynamic), unsafe.Sizeof(v.dynamic)
	v.segments = [...]elfSegment{
		{kind: loadSegment, flags: readable | executable, fileSize: arch.PageSize, size: arch.PageSize},
		{kind: dynamicSegment, flags: readable, offset: dynamicAt, address: dynamicAt, fileSize: dynamicSize, size: dynamicSize},
	}
	v.dynamic = [len(v.dynamic)]struct{ tag, value uintptr }{
		{hashTag, unsafe.Offsetof(v.hash)},
		{namesTag, unsafe.Offsetof(v.names)},
		{symbolsTag, unsafe.Offsetof(v.symbols)},
		{versionsTag, unsafe.Offsetof(v.version)}, // Go faults without it
	}
	v.symbols[1] = elfSymbol{name: 1, info: globalFunction, section: someSection, value: unsafe.Offsetof(v.code)}
	v.hash = [...]uint32{1, 2, 1, 0, 0, 0} // one bucket, whose chain is symbol 1
	v.version = elfVersion{version: 1, flags: baseVersionFlag, index: 1}
	copy(v.names[1:], vdsoClockName)
	clock := arch.TheClock()
	v.origin, v.scale, v.bootTime, v.code = clock.Origin, uint64(clock.Scale), bootTime, *vdsoCode
}
