package image

import (
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/lagom-os/lagom/internal/layout"
)

// QEMU searches a file's first 8 KiB for a Linux or Multiboot header before
// it tries PVH. The image lies beyond, so its bytes cannot pass for one.
const elfImageOffset = 8192

// elfHeaders describe a file whose one segment is an image. Its addresses are physical.
func elfHeaders(machine elf.Machine, address, entry uint64, size int) (file elf.Header64, load elf.Prog64) {
	file = elf.Header64{
		Ident:     [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:      uint16(elf.ET_EXEC),
		Machine:   uint16(machine),
		Version:   uint32(elf.EV_CURRENT),
		Entry:     entry,
		Phoff:     uint64(binary.Size(file)),
		Ehsize:    uint16(binary.Size(file)),
		Phentsize: uint16(binary.Size(load)),
		Phnum:     1,
	}
	load = elf.Prog64{
		Type:   uint32(elf.PT_LOAD),
		Flags:  uint32(elf.PF_R | elf.PF_W | elf.PF_X),
		Off:    elfImageOffset,
		Vaddr:  address,
		Paddr:  address,
		Filesz: uint64(size),
		Memsz:  uint64(size),
		Align:  pageSize,
	}
	return file, load
}

func writeELF(w io.Writer, headers, image []byte) error {
	padded := make([]byte, elfImageOffset)
	copy(padded, headers)
	if _, err := w.Write(padded); err != nil {
		return err
	}
	_, err := w.Write(image)
	return err
}

// writeVirtELF wraps an arm64 image for QEMU's virt board. QEMU maps an ELF file, but copies a Linux Image
// three times over, at 2 ms a megabyte. It leaves the device tree at the start of RAM, and does not say so.
func writeVirtELF(w io.Writer, image []byte, entry uint64) error {
	const (
		ram     = 0x4000_0000
		address = ram + layout.Alignment
		ramToX0 = 0xd2a0_0000 | ram>>16<<5 // MOVZ X0, #ram>>16, LSL 16
	)
	copy(image, encode([...]uint32{ramToX0, arm64Branch(4, entry)}))
	file, load := elfHeaders(elf.EM_AARCH64, address, address, len(image))
	return writeELF(w, append(encode(file), encode(load)...), image)
}
