package image

import (
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/lagom-os/lagom/internal/layout"
)

const (
	// QEMU searches a file's first 8 KiB for a Linux or Multiboot header before
	// it tries PVH. The image lies beyond, so its bytes cannot pass for one.
	pvhImageOffset = 8192

	xenNotePhys32Entry = 18 // XEN_ELFNOTE_PHYS32_ENTRY
)

// A pvhNote tells the loader where to enter, in 32-bit mode with paging off.
type pvhNote struct {
	NameSize, EntrySize, Type uint32
	Name                      [4]byte
	Entry                     uint64
}

// writePVH wraps an amd64 image in the ELF file that a PVH loader expects.
// Entry is an offset in the image.
func writePVH(w io.Writer, image []byte, entry uint64) error {
	var head struct {
		File             elf.Header64
		Load, NoteHeader elf.Prog64
		Note             pvhNote
	}
	entry += layout.LoadAddressAMD64
	head.File = elf.Header64{
		Ident:     [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:      uint16(elf.ET_EXEC),
		Machine:   uint16(elf.EM_X86_64),
		Version:   uint32(elf.EV_CURRENT),
		Entry:     entry,
		Phoff:     uint64(binary.Size(head.File)),
		Ehsize:    uint16(binary.Size(head.File)),
		Phentsize: uint16(binary.Size(head.Load)),
		Phnum:     2,
	}
	head.Load = elf.Prog64{
		Type:   uint32(elf.PT_LOAD),
		Flags:  uint32(elf.PF_R | elf.PF_W | elf.PF_X),
		Off:    pvhImageOffset,
		Vaddr:  layout.LoadAddressAMD64,
		Paddr:  layout.LoadAddressAMD64,
		Filesz: uint64(len(image)),
		Memsz:  uint64(len(image)),
		Align:  pageSize,
	}
	noteSize := uint64(binary.Size(head.Note))
	head.NoteHeader = elf.Prog64{
		Type:   uint32(elf.PT_NOTE),
		Flags:  uint32(elf.PF_R),
		Off:    uint64(binary.Size(head)) - noteSize,
		Filesz: noteSize,
		Memsz:  noteSize,
		Align:  4,
	}
	head.Note = pvhNote{NameSize: 4, EntrySize: 8, Type: xenNotePhys32Entry, Name: [4]byte{'X', 'e', 'n'}, Entry: entry}

	padded := make([]byte, pvhImageOffset)
	copy(padded, encode(head))
	if _, err := w.Write(padded); err != nil {
		return err
	}
	_, err := w.Write(image)
	return err
}
