package fdt

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// The blob's layout is chapter 5 of the Devicetree Specification.
const (
	magic      = 0xd00dfeed
	version    = 17
	headerSize = 40
	maxSize    = 2 << 20 // arm64's boot protocol allows no more

	// Offsets in the header.
	headerTotalSize     = 4
	headerStructure     = 8
	headerStrings       = 12
	headerReservations  = 16
	headerVersion       = 20
	headerOldestVersion = 24
	headerStringsSize   = 32
	headerStructureSize = 36
)

var (
	errNoTree  = errors.New("there is no device tree at the address that the boot loader gave")
	errSize    = errors.New("the device tree's size is not between 40 bytes and 2 MiB")
	errVersion = errors.New("the device tree is not in version 17 of the format")
	errDamaged = errors.New("the device tree is truncated or damaged")
)

// Size returns the length of the blob that begins with header, of which it reads 8 bytes.
func Size(header []byte) (int, error) {
	if len(header) < 2*cellSize || cell(header, 0) != magic {
		return 0, errNoTree
	}
	size := cell(header, headerTotalSize)
	if size < headerSize || size > maxSize {
		return 0, errSize
	}
	return int(size), nil
}

// A tree is a blob cut into its three blocks.
type tree struct{ reservations, structure, strings []byte }

func (t *tree) open(blob []byte) error {
	size, err := Size(blob)
	if err != nil {
		return err
	}
	if size > len(blob) {
		return errDamaged
	}
	if cell(blob, headerVersion) < version || cell(blob, headerOldestVersion) > version {
		return errVersion
	}
	blob = blob[:size]
	reservations := cell(blob, headerReservations)
	t.reservations = block(blob, reservations, uint32(size)-reservations)
	t.structure = block(blob, cell(blob, headerStructure), cell(blob, headerStructureSize))
	t.strings = block(blob, cell(blob, headerStrings), cell(blob, headerStringsSize))
	if t.reservations == nil || t.structure == nil || t.strings == nil {
		return errDamaged
	}
	for n := len(t.strings); n > 0 && t.strings[n-1] != 0; n-- { // so that every name in it has an end
		t.strings = t.strings[:n-1]
	}
	return nil
}

// block returns a part of b, or nil if it does not lie within b.
func block(b []byte, offset, size uint32) []byte {
	if uint64(offset)+uint64(size) > uint64(len(b)) {
		return nil
	}
	return b[offset:][:size]
}

// A cell is the tree's unit of storage, a big-endian 32-bit word.
const cellSize = 4

func cell(b []byte, offset int) uint32 { return binary.BigEndian.Uint32(b[offset:]) }

// cutNumber takes a number of up to two cells from the front of b.
func cutNumber(b []byte, cells uint32) (number uint64, rest []byte, ok bool) {
	if cells > 2 || len(b) < int(cells)*cellSize {
		return 0, nil, false
	}
	for range cells {
		number, b = number<<32|uint64(cell(b, 0)), b[cellSize:]
	}
	return number, b, true
}

// view returns b as a string without copying it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// cut is strings.Cut, which the kernel cannot link, for a separator of one byte.
func cut(s string, separator byte) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

// A token is one item of the structure block.
type token struct {
	kind  tokenKind
	name  string // a node's. A property's runs on past its NUL, since most are only stepped over
	value []byte // of a property; never nil, even if it is empty
}

// isProperty reports whether tok is the one with a name.
func (tok *token) isProperty(name string) bool {
	return tok.kind == property && len(tok.name) > len(name) && tok.name[len(name)] == 0 && tok.name[:len(name)] == name
}

type tokenKind uint32

const (
	damage    tokenKind = 0 // not in the format: what cannot be read
	beginNode tokenKind = 1
	endNode   tokenKind = 2
	property  tokenKind = 3
	nop       tokenKind = 4
	endTree   tokenKind = 9
)

// token reads the token at an offset in the structure block, and says where the next begins.
func (t *tree) token(offset int) (tok token, next int) {
	if offset+cellSize > len(t.structure) {
		return token{}, offset
	}
	tok.kind = tokenKind(cell(t.structure, offset))
	body := t.structure[offset+cellSize:]
	length, whole := 0, true
	switch tok.kind {
	case beginNode:
		tok.name, _, whole = cut(view(body), 0)
		length = len(tok.name) + 1
	case property:
		if len(body) < 2*cellSize || uint64(cell(body, cellSize)) >= uint64(len(t.strings)) {
			return token{}, offset
		}
		tok.name = view(t.strings[cell(body, cellSize):])
		tok.value = block(body, 2*cellSize, cell(body, 0))
		length, whole = 2*cellSize+len(tok.value), tok.value != nil
	}
	if !whole {
		return token{}, offset
	}
	return tok, offset + cellSize + (length+cellSize-1)&^(cellSize-1)
}
