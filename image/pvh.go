package image

import (
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/lagom-os/lagom/internal/layout"
)

const xenNotePhys32Entry = 18 // XEN_ELFNOTE_PHYS32_ENTRY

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
	head.File, head.Load = elfHeaders(elf.EM_X86_64, layout.LoadAddressAMD64, entry, len(image))
	head.File.Phnum++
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
	return writeELF(w, encode(head), image)
}
