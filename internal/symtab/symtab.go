// Package symtab turns an address in the kernel's text into a function, file
// and line, for backtraces. The host builds the table and packs it into the
// image; the kernel reads it in place.
package symtab

import (
	"encoding/binary"
	"unsafe"
)

// A Table is a sequence of unsigned varints and strings, where a string is its
// length and then its bytes:
//
//	names   one string, which holds a string for each function and file
//	spans   in address order, five numbers each: the gap since the last span's
//	        end, the size, the offsets in names of function and file, the line
//
// Only a panic reads it, so it is small rather than fast.
type Table []byte

// A Location is a place in the kernel's source.
type Location struct {
	Func, File string
	Line       int
}

// Lookup finds the instruction that covers pc. For a return address, pass one
// less. The strings point into t. Lookup is safe on any bytes, because it runs
// when memory may be corrupt.
func (t Table) Lookup(pc uintptr) (Location, bool) {
	r := reader{rest: t}
	names := r.bytes()
	for end := uint64(0); len(r.rest) > 0; {
		start := end + r.number()
		end = start + r.number()
		function, file, line := r.number(), r.number(), r.number()
		if r.failed || uint64(pc) < start {
			break
		}
		if uint64(pc) < end {
			return Location{nameAt(names, function), nameAt(names, file), int(line)}, true
		}
	}
	return Location{}, false
}

// nameAt returns the string at offset, or "" if there is none.
func nameAt(names []byte, offset uint64) string {
	if offset >= uint64(len(names)) {
		return ""
	}
	r := reader{rest: names[offset:]}
	name := r.bytes()
	return unsafe.String(unsafe.SliceData(name), len(name))
}

// A reader consumes a table. After a failure it is empty.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *reader) bytes() []byte {
	size := r.number()
	if size > uint64(len(r.rest)) {
		*r = reader{failed: true}
		return nil
	}
	b := r.rest[:size]
	r.rest = r.rest[size:]
	return b
}
