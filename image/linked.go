package image

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"debug/gosym"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/layout"
)

// linked is a kernel as the linker left it, laid out as it will be in memory.
// All addresses are virtual.
type linked struct {
	arch    Arch
	file    *elf.File
	lines   *gosym.Table
	debug   *dwarf.Data
	memory  []byte    // from layout.Base to the end of the zeroed data
	symbols []*symbol // by address

	textEnd, readOnlyEnd uint64
}

// A symbol is a function or a piece of data.
type symbol struct {
	name       string // empty for data that has none
	start, end uint64
	code       bool
	assembly   bool // code that the compiler did not write
	kernel     bool // from one of the kernel's packages
}

// handwritten reports whether s is the kernel's own assembly, which may hold
// anything: system instructions, data, code for other processor modes.
func (s *symbol) handwritten() bool { return s.kernel && s.assembly }

func (s *symbol) contains(address uint64) bool { return s.start <= address && address < s.end }

const textStart = layout.Base + layout.TextOffset

func load(file []byte) (*linked, error) {
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	l := &linked{arch: AMD64, file: f}
	if f.Machine == elf.EM_AARCH64 {
		l.arch = ARM64
	}
	if err := l.loadSegments(); err != nil {
		return nil, err
	}
	if l.debug, err = f.DWARF(); err != nil {
		return nil, err
	}
	if err := l.loadSymbols(); err != nil {
		return nil, err
	}
	if entry := l.symbolAt(f.Entry); entry == nil || !entry.handwritten() {
		return nil, errors.New("the kernel's entry, main.start, must be written in assembly")
	}
	return l, nil
}

func (l *linked) loadSegments() error {
	for _, p := range l.file.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		if p.Vaddr%pageSize != 0 || p.Vaddr < layout.Base+uint64(len(l.memory)) {
			return fmt.Errorf("the linker put a segment at %#x, not on a free page of the image", p.Vaddr)
		}
		start := p.Vaddr - layout.Base
		end := pageUp(start + p.Memsz)
		if end > layout.MaxKernel {
			return fmt.Errorf("the kernel takes %d KiB, and its entry code maps %d KiB", end>>10, layout.MaxKernel>>10)
		}
		l.memory = append(l.memory, make([]byte, int(end)-len(l.memory))...)
		if _, err := p.ReadAt(l.memory[start:start+p.Filesz], 0); err != nil {
			return err
		}
		if p.Flags&elf.PF_X != 0 {
			l.textEnd = layout.Base + end
		}
		if p.Flags&elf.PF_W == 0 {
			l.readOnlyEnd = layout.Base + end
		}
	}
	clear(l.memory[:layout.TextOffset]) // the ELF file's own headers
	return nil
}

func (l *linked) loadSymbols() error {
	text, table := l.file.Section(".text"), l.file.Section(".gopclntab")
	if text == nil || text.Addr != textStart || table == nil {
		return errors.New("the linker did not lay out text and line table as expected")
	}
	data, err := table.Data()
	if err != nil {
		return err
	}
	if l.lines, err = gosym.NewTable(nil, gosym.NewLineTable(data, textStart)); err != nil {
		return err
	}
	symbols, err := l.file.Symbols()
	if err != nil {
		return err
	}
	var named []*symbol
	for _, e := range symbols {
		if e.Size == 0 || e.Value < textStart {
			continue
		}
		s := &symbol{name: e.Name, start: e.Value, end: e.Value + e.Size, code: e.Value < l.textEnd}
		s.kernel = strings.HasPrefix(s.name, "main.") || strings.HasPrefix(s.name, module)
		if s.code {
			// A static assembly function has no package in its name.
			file, _, _ := l.lines.PCToLine(s.start)
			s.assembly = strings.HasSuffix(file, ".s") || strings.HasSuffix(file, ".h")
			s.kernel = s.kernel || s.assembly && strings.HasPrefix(file, module)
		}
		named = append(named, s)
	}
	types, err := l.typeSymbols(symbols)
	if err != nil {
		return err
	}
	l.addSymbols(append(named, types...))
	l.addUnnamedData()
	return nil
}

func (l *linked) addSymbols(more []*symbol) {
	l.symbols = append(l.symbols, more...)
	slices.SortFunc(l.symbols, byAddress)
}

func byAddress(a, b *symbol) int { return cmp.Compare(a.start, b.start) }

// bytes returns the memory from start up to end.
func (l *linked) bytes(start, end uint64) []byte {
	return l.memory[start-layout.Base : end-layout.Base]
}

// end returns the address after the zeroed data.
func (l *linked) end() uint64 { return layout.Base + uint64(len(l.memory)) }

// symbolAt returns the symbol that contains address, or nil.
func (l *linked) symbolAt(address uint64) *symbol {
	i, found := slices.BinarySearchFunc(l.symbols, address, func(s *symbol, address uint64) int {
		if s.contains(address) {
			return 0
		}
		return cmp.Compare(s.start, address)
	})
	if !found {
		return nil
	}
	return l.symbols[i]
}

// symbolNamed returns the symbol of that name, or nil.
func (l *linked) symbolNamed(name string) *symbol {
	for _, s := range l.symbols {
		if s.name == name {
			return s
		}
	}
	return nil
}
