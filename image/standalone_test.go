package image

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

func standalone(t *testing.T, arch Arch, s Settings) (*Kernel, []byte) {
	k := acceptedKernel(t, arch)
	image, err := Standalone(arch, pack(t, k, abi.Command{}, nil), s)
	must(t, err)
	return k, image
}

func TestStandaloneImageCarriesItsSettings(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		longest := strings.Repeat("x", abi.MaxBootLine)
		for want, s := range map[string]Settings{
			" ":           {},
			"a=1 b=2 ":    {BootLine: []string{"a=1", "b=2"}, KeepScreen: true},
			longest + " ": {BootLine: []string{longest}},
		} {
			k, image := standalone(t, arch, s)
			h := decode[layout.Header](image[layout.HeaderOffset:])
			if got := string(image[h.BootLine.Offset:][:h.BootLine.Size]); got != want || h.KeepScreen != s.KeepScreen {
				t.Errorf("with %+v the boot line is %q and the header %+v", s, got, h)
			}
			if h.Size != uint64(len(image)) || !bytes.HasPrefix(image[layout.TextOffset:], k.Memory[layout.TextOffset:]) {
				t.Error("the kernel has changed")
			}
		}
	})
}

func TestStandaloneRefuses(t *testing.T) {
	for _, arch := range []Arch{AMD64, ARM64} {
		_, err := Standalone(arch, nil, Settings{BootLine: []string{strings.Repeat("x", abi.MaxBootLine+1)}})
		wantError(t, err, "the boot line has 1024 bytes, and the most is 1023")
		for _, size := range []int{0, 4 * pageSize} {
			_, err = Standalone(arch, make([]byte, size), Settings{})
			wantError(t, err, "no packed Lagom image")
		}
	}
}

func TestMultibootHeaderIsSound(t *testing.T) {
	k, image := standalone(t, AMD64, Settings{})
	word := func(at uint32) uint32 { return binary.LittleEndian.Uint32(image[loaderHeaderOffset+at:]) }
	if word(0) != 0xe85250d6 || word(0)+word(4)+word(8)+word(12) != 0 {
		t.Fatal("the magic number or the checksum is wrong")
	}
	bodies, at := map[uint16]uint32{}, uint32(16)
	for ; word(at) != 0; at += (word(at+4) + 7) &^ 7 {
		bodies[uint16(word(at))] = at + 8
	}
	const address, entry, relocatable = 2, 3, 10
	load := word(bodies[address] + 4)
	if at+8 != word(8) || word(bodies[address])-load != loaderHeaderOffset || word(bodies[entry])-load != uint32(k.Entry) {
		t.Errorf("the tags end at %d of %d, or misplace the header or the entry", at+8, word(8))
	}
	if body, ok := bodies[relocatable]; !ok || word(body+8) != layout.Alignment {
		t.Error("the image may not move to any 2 MiB boundary")
	}
}

func TestARM64ImageIsForLinuxLoadersAndUEFIAlike(t *testing.T) {
	k, image := standalone(t, ARM64, Settings{})
	if h := decode[linuxHeader](image); h.Magic != linuxMagic || h.Code[1] != arm64Branch(4, k.Entry) || h.ImageSize != uint64(len(image)) {
		t.Errorf("Linux's header is %#x", h)
	}
	f, err := pe.NewFile(bytes.NewReader(image))
	must(t, err)
	end := uint32(layout.TextOffset)
	for _, s := range f.Sections {
		const both = pe.IMAGE_SCN_MEM_WRITE | pe.IMAGE_SCN_MEM_EXECUTE // which strict firmware refuses
		if s.VirtualAddress != end || s.Offset != end || s.Characteristics&both == both {
			t.Errorf("after %#x comes %+v", end, s.SectionHeader)
		}
		end += s.Size
	}
	if h := f.OptionalHeader.(*pe.OptionalHeader64); int(end) != len(image) || uint64(h.AddressOfEntryPoint) != k.Entry+layout.UEFIEntry {
		t.Errorf("the sections end at %#x of %#x, and the entry is at %#x", end, len(image), h.AddressOfEntryPoint)
	}
}
