package image

import (
	"debug/pe"
	"encoding/binary"

	"github.com/lagom-os/lagom/internal/layout"
)

// A peHeader makes a Linux Image a UEFI program as well. It has no relocations,
// and needs none until the entry code has mapped it where it was linked.
type peHeader struct {
	Signature [4]byte
	File      pe.FileHeader
	Optional  pe.OptionalHeader64
	Sections  [2]pe.SectionHeader32
}

// mzInstruction is harmless, CCMP R18, $0, $13, PL, and begins with the "MZ" that UEFI looks for.
const mzInstruction = 0xfa405a4d

// addPEHeader lets UEFI start an arm64 image. Entry is an offset in the image.
func addPEHeader(image []byte, entry uint64, parts layout.Header) {
	linux := decode[linuxHeader](image)
	linux.Code = [2]uint32{mzInstruction, arm64Branch(4, entry)}
	linux.PEHeader = loaderHeaderOffset
	copy(image, encode(linux))

	const pe32Plus = 0x20b
	text := peSection(".text", layout.TextOffset, parts.TextEnd, pe.IMAGE_SCN_CNT_CODE|pe.IMAGE_SCN_MEM_EXECUTE)
	data := peSection(".data", parts.TextEnd, parts.Size, pe.IMAGE_SCN_CNT_INITIALIZED_DATA|pe.IMAGE_SCN_MEM_WRITE)
	h := peHeader{Signature: [4]byte{'P', 'E'}, Sections: [...]pe.SectionHeader32{text, data}}
	h.File = pe.FileHeader{
		Machine:              pe.IMAGE_FILE_MACHINE_ARM64,
		NumberOfSections:     uint16(len(h.Sections)),
		SizeOfOptionalHeader: uint16(binary.Size(h.Optional)),
		Characteristics:      pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_LARGE_ADDRESS_AWARE,
	}
	h.Optional = pe.OptionalHeader64{
		Magic:                 pe32Plus,
		SizeOfCode:            text.VirtualSize,
		SizeOfInitializedData: data.VirtualSize,
		AddressOfEntryPoint:   uint32(entry + layout.UEFIEntry),
		BaseOfCode:            layout.TextOffset,
		SectionAlignment:      pageSize,
		FileAlignment:         pageSize,
		SizeOfImage:           uint32(parts.Size),
		SizeOfHeaders:         layout.TextOffset,
		Subsystem:             pe.IMAGE_SUBSYSTEM_EFI_APPLICATION,
		NumberOfRvaAndSizes:   uint32(len(h.Optional.DataDirectory)),
	}
	copy(image[loaderHeaderOffset:], encode(h))
}

// peSection describes a readable part that has the same offsets in the file as in memory.
func peSection(name string, start, end uint64, flags uint32) pe.SectionHeader32 {
	s := pe.SectionHeader32{
		VirtualAddress: uint32(start), PointerToRawData: uint32(start),
		VirtualSize: uint32(end - start), SizeOfRawData: uint32(end - start),
		Characteristics: flags | pe.IMAGE_SCN_MEM_READ,
	}
	copy(s.Name[:], name)
	return s
}
