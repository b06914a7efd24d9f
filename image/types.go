package image

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// typeDescriptors names the one symbol that spans them all.
const typeDescriptors = "type:*"

// typeSymbols returns the symbols that the linker leaves out: one for all the
// type descriptors, and one for each itab that has none.
//
// The two must be told apart. Only the runtime follows a descriptor's pointers,
// but an itab holds the methods that an interface call can run.
func (l *linked) typeSymbols(table []elf.Symbol) ([]*symbol, error) {
	if section := l.file.Section(".go.type"); section != nil {
		return l.splitTypeSection(section, addressOf(table, "runtime.firstmoduledata"))
	}
	// Go 1.26 names its itabs, and puts the descriptors between two markers.
	types := &symbol{name: typeDescriptors, start: addressOf(table, typeDescriptors), end: addressOf(table, "go:string.*")}
	if types.start == 0 || types.end <= types.start {
		return nil, errors.New("the linker did not mark the type descriptors as expected")
	}
	return []*symbol{types}, nil
}

// addressOf returns 0 if there is no such symbol.
func addressOf(table []elf.Symbol, name string) uint64 {
	if i := slices.IndexFunc(table, func(s elf.Symbol) bool { return s.Name == name }); i >= 0 {
		return table[i].Value
	}
	return 0
}

// splitTypeSection reads the section in which Go 1.27 puts the descriptors and
// then the itabs, none with a name. It steps through the itabs as the runtime's
// addModuleItabs does, from the offset in the moduledata.
func (l *linked) splitTypeSection(section *elf.Section, moduledata uint64) ([]*symbol, error) {
	const (
		wordSize    = 8
		sliceLength = wordSize // the offset of a slice's length
	)
	r := fieldReader{linked: l}
	var (
		itabOffset = r.offset("runtime.moduledata", "itaboffset")
		inter      = r.offset("internal/abi.ITab", "Inter")
		fun        = r.offset("internal/abi.ITab", "Fun")
		methods    = r.offset("internal/abi.InterfaceType", "Methods")
	)
	types := &symbol{name: typeDescriptors, start: section.Addr, end: section.Addr + r.word(moduledata+itabOffset)}
	symbols := []*symbol{types}
	at, end := types.end, section.Addr+section.Size
	for r.err == nil && at < end {
		descriptor := r.word(at + inter)
		if !types.contains(descriptor) {
			break
		}
		count := uint64(1) // if the type does not implement the interface
		if r.word(at+fun) != 0 {
			count = r.word(descriptor + methods + sliceLength)
		}
		itab := &symbol{name: "an interface's method table", start: at, end: at + fun + min(count, section.Size)*wordSize}
		symbols, at = append(symbols, itab), itab.end
	}
	if r.err != nil {
		return nil, fmt.Errorf("finding the itabs: %w", r.err)
	}
	if at != end {
		return nil, errors.New("the linker did not lay out the itabs as expected")
	}
	return symbols, nil
}

// A fieldReader reads the runtime's structs. It keeps its first error, after
// which its results mean nothing.
type fieldReader struct {
	*linked
	err error
}

// word returns the eight bytes at an address.
func (r *fieldReader) word(at uint64) uint64 {
	if r.err == nil && (at < textStart || at > r.end()-8) {
		r.err = fmt.Errorf("%#x is outside the kernel", at)
	}
	if r.err != nil {
		return 0
	}
	return binary.LittleEndian.Uint64(r.bytes(at, at+8))
}

// offset returns where a field lies in its struct, by the debugging information.
func (r *fieldReader) offset(structName, field string) uint64 {
	entries := r.debug.Reader()
	inStruct := false
	for r.err == nil {
		e, err := entries.Next()
		switch {
		case err != nil:
			r.err = err
		case e == nil, inStruct && e.Tag != dwarf.TagMember:
			r.err = fmt.Errorf("the runtime has no %s.%s", structName, field)
		case inStruct && e.Val(dwarf.AttrName) == field:
			offset, _ := e.Val(dwarf.AttrDataMemberLoc).(int64)
			return uint64(offset)
		case e.Tag == dwarf.TagStructType && e.Val(dwarf.AttrName) == structName:
			inStruct = true
		case e.Tag == dwarf.TagCompileUnit && e.Val(dwarf.AttrName) != "runtime": // the linker puts every type there
			entries.SkipChildren()
		}
	}
	return 0
}
