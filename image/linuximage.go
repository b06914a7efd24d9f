package image

import "io"

// A linuxHeader begins a file in the format of arm64 Linux's Image, which
// every arm64 loader knows.
type linuxHeader struct {
	Code       [2]uint32 // the loader jumps here
	TextOffset uint64    // from a 2 MiB boundary to the first byte
	ImageSize  uint64
	Flags      uint64
	_          [3]uint64
	Magic      [4]byte
	PEHeader   uint32 // its offset, if UEFI can start the image too
}

var linuxMagic = [4]byte{'A', 'R', 'M', 0x64}

// A linuxHeader's flags. Bit 0 is clear for little-endian.
const (
	linuxPages4K      = 1 << 1
	linuxLoadAnywhere = 1 << 3
)

// writeLinuxImage writes an arm64 image, whose first bytes it fills with the
// header. Entry is an offset in the image.
func writeLinuxImage(w io.Writer, image []byte, entry uint64) error {
	copy(image, encode(linuxHeader{
		Code:      [2]uint32{arm64Branch(0, entry)},
		ImageSize: uint64(len(image)),
		Flags:     linuxPages4K | linuxLoadAnywhere,
		Magic:     linuxMagic,
	}))
	_, err := w.Write(image)
	return err
}
