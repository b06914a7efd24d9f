package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"pgregory.net/rapid"
)

func buildStores(t *testing.T, flags ...string) []byte {
	path := filepath.Join(t.TempDir(), "stores")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"./testdata/stores"})...)
	cmd.Env = append(cmd.Environ(), Target(ARM64)...)
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	file, err := os.ReadFile(path)
	must(t, err)
	return file
}

// likeStoreReleases returns the offset of each word in the text that
// disassembles as a store-release, and the function that it is in.
func likeStoreReleases(t *testing.T, file []byte) map[uint64]string {
	f, err := elf.NewFile(bytes.NewReader(file))
	must(t, err)
	symbols, err := f.Symbols()
	must(t, err)
	text, found := f.Section(".text"), map[uint64]string{}
	for _, s := range symbols {
		for pc := s.Value; elf.ST_TYPE(s.Info) == elf.STT_FUNC && pc < s.Value+s.Size; pc += arm64Size {
			offset := pc - text.Addr + text.Offset
			if in, err := arm64asm.Decode(file[offset:]); err == nil && strings.HasPrefix(in.Op.String(), "STLR") {
				found[offset] = strings.TrimSuffix(s.Name, ".abi0")
			}
		}
	}
	return found
}

func TestEveryStoreReleaseBecomesASwapAndNoDataChanges(t *testing.T) {
	whole, stripped := buildStores(t), buildStores(t, "-ldflags=-s -w")
	candidates := likeStoreReleases(t, whole)
	data := []string{"main.literal", "main.table", "main.onlyData", "main.unreachable"}
	for _, test := range []struct {
		name string
		file []byte
		data []string
	}{
		{"with symbols", whole, data},
		{"stripped", stripped, data},
		// Without the list of functions, unreachable's word is just like a function that only a pointer leads to.
		{"without sections", withoutSections(stripped), data[:3]},
		{"with damaged sections", slices.Concat(stripped[:0x28], bytes.Repeat([]byte{0x7f}, 8), stripped[0x30:]), data[:3]},
	} {
		t.Run(test.name, func(t *testing.T) {
			before := bytes.Clone(test.file)
			after := SwapStoreReleases(test.file)
			if !bytes.Equal(test.file, before) || len(after) != len(before) {
				t.Fatal("the original has changed, or the size")
			}
			changes := map[string][]uint32{}
			for offset := 0; offset+arm64Size <= len(after); offset += arm64Size {
				function, candidate := candidates[uint64(offset)]
				old, now := binary.LittleEndian.Uint32(before[offset:]), binary.LittleEndian.Uint32(after[offset:])
				if want := candidate && !slices.Contains(test.data, function); want != (now != old) {
					t.Errorf("at %#x in %q, %#x became %#x", offset, function, old, now)
				} else if want {
					changes[function] = append(changes[function], now)
				}
			}
			// SWPALB R1, (R2), ZR; SWPALH R3, (R4), ZR; SWPALW ZR, (R5), ZR; SWPALD R30, (RSP), ZR
			if got, want := changes["main.widths"], []uint32{0x38e1805f, 0x78e3809f, 0xb8ff80bf, 0xf8fe83ff}; !slices.Equal(got, want) {
				t.Errorf("the four widths became %#x, want %#x", got, want)
			}
			if len(changes["main.choose"]) != 8 || len(changes) < 50 {
				t.Errorf("%d cases of the switch and %d functions have changed, want 8 and the runtime's many", len(changes["main.choose"]), len(changes))
			}
		})
	}
}

// tinyExecutable returns one segment of code, with no sections.
func tinyExecutable(machine elf.Machine, code ...uint32) []byte {
	const address, headers = 0x10000, 64 + 56
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Entry: address, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	size := uint64(len(code) * arm64Size)
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Off: headers, Vaddr: address, Filesz: size, Memsz: size}
	return slices.Concat(encode(header), encode(segment), encode(code))
}

const wordSTLR, wordSWPAL, wordRET = 0xc89ffc01, 0xf8e1801f, 0xd65f03c0

func TestOnlyExecutablesForARM64AreRewritten(t *testing.T) {
	program := tinyExecutable(elf.EM_AARCH64, wordSTLR, wordRET)
	files := []File{
		{Mode: 0o755, Data: program},
		{Mode: 0o644, Data: program},
		{Mode: 0o755, Data: tinyExecutable(elf.EM_X86_64, wordSTLR, wordRET)},
		{Mode: 0o755, Data: encode([]uint32{wordSTLR, wordRET})},
	}
	for i, got := range SwapStoreReleasesIn(files) {
		want := files[i].Data
		if i == 0 {
			want = tinyExecutable(elf.EM_AARCH64, wordSWPAL, wordRET)
		}
		if !bytes.Equal(got.Data, want) {
			t.Errorf("file %d is %x, want %x", i, got.Data, want)
		}
	}
}

func TestMappingSymbolsMarkData(t *testing.T) {
	const address, code = 0x10000, 64 + 56
	file := func(words ...uint32) []byte {
		const names = "\x00$x\x00$d.1\x00"
		file := tinyExecutable(elf.EM_AARCH64, words...)
		symbols := encode([]elf.Sym64{{}, {Name: 1, Shndx: 1, Value: address + 16}, {Name: 4, Shndx: 1, Value: address + 8}, {Name: 1, Shndx: 1, Value: address}})
		sections := []elf.Section64{
			{},
			{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: address, Off: code, Size: 24},
			{Type: uint32(elf.SHT_SYMTAB), Link: 3, Off: uint64(len(file)), Size: uint64(len(symbols))},
			{Type: uint32(elf.SHT_STRTAB), Off: uint64(len(file) + len(symbols)), Size: uint64(len(names))},
		}
		file = slices.Concat(file, symbols, []byte(names))
		header := decode[elf.Header64](file)
		header.Shoff, header.Shentsize, header.Shnum, header.Shstrndx = uint64(len(file)), 64, 4, 3
		copy(file, encode(header))
		return append(file, encode(sections)...)
	}
	// Code, data, code, and read-only data in the same segment.
	got := SwapStoreReleases(file(wordSTLR, wordRET, wordSTLR, wordRET, wordSTLR, wordRET, wordSTLR, wordRET))
	if want := file(wordSWPAL, wordRET, wordSTLR, wordRET, wordSWPAL, wordRET, wordSTLR, wordRET); !bytes.Equal(got, want) {
		t.Errorf("the segment is %x, want %x", got[code:][:32], want[code:][:32])
	}
}

func TestRewritingAnyBytesTwiceIsRewritingThemOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.OneOf(rapid.Uint32(), rapid.SampledFrom([]uint32{wordSTLR, wordRET})), 1, 32).Draw(t, "code")
		file := tinyExecutable(elf.EM_AARCH64, words...)
		file[rapid.IntRange(0, len(file)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "damage")
		once := SwapStoreReleases(file)
		if len(once) != len(file) || !bytes.Equal(SwapStoreReleases(once), once) {
			t.Fatalf("%x became %x", file, once)
		}
	})
}
