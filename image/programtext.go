package image

import (
	"bytes"
	"cmp"
	debugelf "debug/elf"
	"debug/gosym"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/elf"
)

// A programText tells the instructions of an arm64 executable from the data that
// lies among them: the compiler's literal pools, and tables written in assembly.
// A word is an instruction if all of these hold:
//
//   - It is in an executable section, and no mapping symbol ($d) calls it data.
//   - No code loads it by an address relative to the PC.
//   - The words after it lead to a branch, as code does and a table does not.
//   - If it is in a Go function, control can reach it from the function's entry.
//     Even a stripped Go program lists its functions, for tracebacks.
type programText struct {
	stretches []stretch
	functions []extent // Go's, in order
	data      []extent
}

// An extent is the addresses from start up to end.
type extent struct{ start, end uint64 }

func (e extent) holds(address uint64) bool { return e.start <= address && address < e.end }

// A stretch is whole words that can be executed.
type stretch struct {
	extent
	offset uint64 // in the file
	code   []byte
}

func (s stretch) word(pc uint64) uint32 { return binary.LittleEndian.Uint32(s.code[pc-s.start:]) }

// within returns the part of s that is in e, which may be empty.
func (s stretch) within(e extent) stretch {
	start, end := max(s.start, e.start), min(s.end, e.end)
	start, end = start+(-start%arm64Size), end-end%arm64Size
	if start >= end || start < s.start {
		return stretch{}
	}
	return stretch{extent{start, end}, s.offset + start - s.start, s.code[start-s.start : end-s.start]}
}

// readText fails unless file is an executable that the arm64 kernel would load.
func readText(file []byte) (t *programText, ok bool) {
	var program elf.Program
	if elf.Parse(file, elf.ARM64, &program) != nil {
		return nil, false
	}
	f, err := debugelf.NewFile(bytes.NewReader(file))
	if err != nil { // the kernel reads no section header, and so runs a file whose headers are damaged
		if f, err = debugelf.NewFile(bytes.NewReader(withoutSections(file))); err != nil {
			return nil, false
		}
	}
	t = &programText{stretches: executableStretches(f, file), functions: goFunctions(f), data: mappedData(f)}
	for _, s := range t.stretches {
		t.data = append(t.data, s.loadedData()...)
	}
	return t, true
}

func withoutSections(file []byte) []byte {
	header := decode[debugelf.Header64](file)
	header.Shoff, header.Shnum, header.Shstrndx = 0, 0, 0
	return slices.Concat(encode(header), file[binary.Size(header):])
}

// executableStretches narrows the executable segments to their executable
// sections, if the file has any. Some linkers put read-only data beside them.
func executableStretches(f *debugelf.File, file []byte) []stretch {
	var sections []extent
	for _, s := range f.Sections {
		if s.Flags&debugelf.SHF_EXECINSTR != 0 {
			sections = append(sections, extent{s.Addr, s.Addr + s.Size})
		}
	}
	if sections == nil {
		sections = []extent{{0, 1<<64 - 1}}
	}
	var stretches []stretch
	for _, p := range f.Progs {
		if p.Type != debugelf.PT_LOAD || p.Flags&debugelf.PF_X == 0 || p.Filesz == 0 {
			continue
		}
		segment := stretch{extent{p.Vaddr, p.Vaddr + p.Filesz}, p.Off, file[p.Off:][:p.Filesz]}
		for _, section := range sections {
			stretches = append(stretches, segment.within(section))
		}
	}
	return stretches
}

// goFunctions returns nothing for a program that Go's linker did not lay out.
func goFunctions(f *debugelf.File) (functions []extent) {
	text, lines := f.Section(".text"), f.Section(".gopclntab")
	if text == nil || lines == nil {
		return nil
	}
	data, err := lines.Data()
	if err != nil {
		return nil
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, text.Addr))
	if err != nil {
		return nil
	}
	// Another linker puts its own code first, and the table's addresses are then off by that much.
	if first := table.PCToFunc(f.Entry); first == nil || first.Entry != f.Entry {
		return nil
	}
	for _, function := range table.Funcs {
		functions = append(functions, extent{function.Entry, function.End})
	}
	return functions
}

// mappedData returns what lies between a mapping symbol for data and the next for code.
func mappedData(f *debugelf.File) (data []extent) {
	symbols, _ := f.Symbols() // a stripped file has none
	kind := func(s debugelf.Symbol) string {
		name, _, _ := strings.Cut(s.Name, ".")
		return name
	}
	symbols = slices.DeleteFunc(symbols, func(s debugelf.Symbol) bool {
		return kind(s) != "$d" && kind(s) != "$x" || int(s.Section) >= len(f.Sections) || f.Sections[s.Section].Flags&debugelf.SHF_EXECINSTR == 0
	})
	slices.SortStableFunc(symbols, func(a, b debugelf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	for i, s := range symbols {
		if kind(s) != "$d" {
			continue
		}
		end := f.Sections[s.Section].Addr + f.Sections[s.Section].Size
		if i+1 < len(symbols) {
			end = min(end, symbols[i+1].Value)
		}
		data = append(data, extent{s.Value, end})
	}
	return data
}

// isInstruction judges the word at pc, which is in s.
func (t *programText) isInstruction(s stretch, pc uint64) bool {
	if slices.ContainsFunc(t.data, func(e extent) bool { return e.holds(pc) }) {
		return false
	}
	i, _ := slices.BinarySearchFunc(t.functions, pc+1, func(f extent, after uint64) int { return cmp.Compare(f.end, after) })
	if i < len(t.functions) && t.functions[i].holds(pc) {
		s = s.within(t.functions[i])
		if !s.reaches(pc) {
			return false
		}
	}
	_, branches := s.nextBranch(pc)
	return branches
}
