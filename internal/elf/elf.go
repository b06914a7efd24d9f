// Package elf reads what is needed to load a static executable. It copies and
// allocates nothing, and is safe on any bytes.
package elf

import (
	"encoding/binary"
	"errors"
)

// A Machine is an architecture, by its number in ELF.
type Machine uint16

// The architectures.
const (
	AMD64 Machine = 62
	ARM64 Machine = 183
)

// HeaderSize is the size of one program header.
const HeaderSize = 56

// A Program is an executable as it is to lie in memory.
type Program struct {
	Entry       uint64 // lies in an executable segment
	Headers     uint64 // the program headers' address, or 0 if no segment holds them
	HeaderCount int

	count    int
	segments [16]Segment
}

// Segments returns at least one segment. They are in rising order, none is
// empty, no two share a page, and an end rounded up to a page does not wrap.
// Whether the addresses are ones a program may use is for the caller to check.
func (p *Program) Segments() []Segment { return p.segments[:p.count] }

// A Segment is Size bytes of memory: Data, then zeros.
type Segment struct {
	Address, Size        uint64
	Offset, FileSize     uint64 // of its data in the file
	Data                 []byte // points into the file, if all of that was given
	Read, Write, Execute bool
}

// The reasons to refuse a file.
var (
	ErrNotELF        = errors.New("not an ELF file")
	ErrTruncated     = errors.New("the ELF file is truncated")
	ErrArchitecture  = errors.New("the ELF file is for another architecture")
	ErrDynamic       = errors.New("the ELF file is dynamically linked or position-independent, and must be static")
	ErrNotExecutable = errors.New("the ELF file is not an executable")
	ErrOverflow      = errors.New("an ELF segment runs past the end of the address space")
	ErrFileSize      = errors.New("an ELF segment is larger in the file than in memory")
	ErrOrder         = errors.New("the ELF segments are out of order")
	ErrOverlap       = errors.New("two ELF segments overlap or share a page")
	ErrTooMany       = errors.New("the ELF file has more than 16 segments")
	ErrEntry         = errors.New("the ELF file's entry point is not in an executable segment")
)

const (
	pageSize = 4096

	// The file header, by offset.
	fileHeaderSize  = 64
	fileClass       = 4
	fileByteOrder   = 5
	fileType        = 16
	fileMachine     = 18
	fileEntry       = 24
	fileHeaders     = 32
	fileHeaderWidth = 54
	fileHeaderCount = 56

	magic                      = "\x7fELF"
	class64, littleEndian      = 2, 1
	typeExecutable, typeShared = 2, 3

	// A program header, by offset.
	headerKind       = 0
	headerFlags      = 4
	headerOffset     = 8
	headerAddress    = 16
	headerFileSize   = 32
	headerMemorySize = 40

	kindLoad, kindDynamic, kindInterpreter = 1, 2, 3
	flagExecute, flagWrite, flagRead       = 1, 2, 4
)

func u16(b []byte, offset int) uint16 { return binary.LittleEndian.Uint16(b[offset:]) }
func u32(b []byte, offset int) uint32 { return binary.LittleEndian.Uint32(b[offset:]) }
func u64(b []byte, offset int) uint64 { return binary.LittleEndian.Uint64(b[offset:]) }

// Parse fills p from file, which must be a static executable for machine.
func Parse(file []byte, machine Machine, p *Program) error {
	err := ParseHead(file, uint64(len(file)), machine, p)
	for i := range p.Segments() {
		s := &p.segments[i]
		s.Data = file[s.Offset:][:s.FileSize:s.FileSize]
	}
	return err
}

// ParseHead is Parse for the start of a file of some size, which must hold its headers.
func ParseHead(file []byte, size uint64, machine Machine, p *Program) error {
	*p = Program{}
	if err := checkHeader(file, machine); err != nil {
		return err
	}
	p.Entry, p.HeaderCount = u64(file, fileEntry), int(u16(file, fileHeaderCount))
	tableOffset, tableSize := u64(file, fileHeaders), uint64(p.HeaderCount)*HeaderSize
	if !within(tableOffset, tableSize, 0, uint64(len(file))) {
		return ErrTruncated
	}
	for table := file[tableOffset:][:tableSize]; len(table) > 0; table = table[HeaderSize:] {
		switch u32(table, headerKind) {
		case kindDynamic, kindInterpreter:
			return ErrDynamic
		case kindLoad:
			if err := p.addSegment(size, table); err != nil {
				return err
			}
			if offset := u64(table, headerOffset); within(tableOffset, tableSize, offset, u64(table, headerFileSize)) {
				p.Headers = u64(table, headerAddress) + tableOffset - offset
			}
		}
	}
	for _, s := range p.Segments() {
		if s.Execute && within(p.Entry, 1, s.Address, s.Size) {
			return nil
		}
	}
	return ErrEntry
}

func checkHeader(file []byte, machine Machine) error {
	switch {
	case len(file) < len(magic) || string(file[:len(magic)]) != magic:
		return ErrNotELF
	case len(file) < fileHeaderSize:
		return ErrTruncated
	case file[fileClass] != class64 || file[fileByteOrder] != littleEndian || Machine(u16(file, fileMachine)) != machine:
		return ErrArchitecture
	case u16(file, fileType) == typeShared:
		return ErrDynamic
	case u16(file, fileType) != typeExecutable || u16(file, fileHeaderWidth) != HeaderSize:
		return ErrNotExecutable
	}
	return nil
}

func (p *Program) addSegment(wholeSize uint64, header []byte) error {
	address, size := u64(header, headerAddress), u64(header, headerMemorySize)
	offset, fileSize := u64(header, headerOffset), u64(header, headerFileSize)
	if fileSize == 0 {
		offset = 0 // linkers let it point anywhere
	}
	switch {
	case fileSize > size:
		return ErrFileSize
	case size == 0:
		return nil
	case !within(offset, fileSize, 0, wholeSize):
		return ErrTruncated
	case !within(address, size, 0, 1<<64-pageSize):
		return ErrOverflow
	case p.count == len(p.segments):
		return ErrTooMany
	}
	if p.count > 0 {
		last := &p.segments[p.count-1]
		if address < last.Address {
			return ErrOrder
		}
		if address/pageSize <= (last.Address+last.Size-1)/pageSize {
			return ErrOverlap
		}
	}
	flags := u32(header, headerFlags)
	p.segments[p.count] = Segment{
		Address:  address,
		Size:     size,
		FileSize: fileSize,
		Offset:   offset,
		Read:     flags&flagRead != 0,
		Write:    flags&flagWrite != 0,
		Execute:  flags&flagExecute != 0,
	}
	p.count++
	return nil
}

// within reports, without overflow, whether one span lies inside an outer one.
func within(start, size, outerStart, outerSize uint64) bool {
	return start >= outerStart && size <= outerSize && start-outerStart <= outerSize-size
}
