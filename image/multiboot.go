package image

import (
	"encoding/binary"

	"github.com/lagom-os/lagom/internal/layout"
)

// A multibootHeader asks GRUB to load an image and enter it in 32-bit mode
// (Multiboot2 Specification 2.0, section 3.1). Each tag starts at a multiple of 8.
type multibootHeader struct {
	Magic, Architecture, Length, Checksum uint32

	Address struct {
		multibootTag
		Header, Load, LoadEnd, ZeroEnd uint32 // without ends, the whole file and no more
	}
	Entry struct {
		multibootTag
		Address, _ uint32
	}
	// The addresses above are only nominal, since the firmware may have taken them.
	Relocatable struct {
		multibootTag
		Lowest, Highest, Alignment, Preference uint32
	}
	Framebuffer struct {
		multibootTag
		Width, Height, Depth, _ uint32 // 0 for the loader's choice
	}
	End multibootTag
}

type multibootTag struct {
	Type, Flags uint16
	Size        uint32 // without padding
}

// addMultibootHeader lets GRUB start an amd64 image. Entry is an offset in the image.
func addMultibootHeader(image []byte, entry uint64, _ layout.Header) {
	const (
		magic                                         = 0xe85250d6
		tagAddress, tagEntry, tagScreen, tagRelocated = 2, 3, 5, 10
		optional, preferLow                           = 1, 1
		load                                          = layout.LoadAddressAMD64
	)
	h := multibootHeader{Magic: magic, End: multibootTag{Size: 8}}
	h.Length = uint32(binary.Size(h))
	h.Checksum = -(h.Magic + h.Length)

	h.Address.multibootTag = multibootTag{Type: tagAddress, Size: 24}
	h.Address.Header, h.Address.Load = load+loaderHeaderOffset, load
	h.Entry.multibootTag = multibootTag{Type: tagEntry, Size: 12}
	h.Entry.Address = load + uint32(entry)
	r := &h.Relocatable
	r.multibootTag = multibootTag{Type: tagRelocated, Size: 24}
	r.Lowest, r.Highest, r.Alignment, r.Preference = load, layout.LowMemoryAMD64, layout.Alignment, preferLow
	h.Framebuffer.multibootTag = multibootTag{Type: tagScreen, Flags: optional, Size: 20}
	h.Framebuffer.Depth = 32
	copy(image[loaderHeaderOffset:], encode(h))
}
