package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

// Settings are what an image needs when no QEMU is there to pass them.
type Settings struct {
	BootLine   []string // words for the kernel
	KeepScreen bool     // a machine with a screen stays on when the first program ends
}

// What else a standalone image has in its first page, whose end is the entry code's stack.
const (
	loaderHeaderOffset = 256
	bootLineOffset     = 1024
)

var errNotPacked = errors.New("this is no packed Lagom image")

// Standalone turns what Pack wrote into a file that a real machine's loader
// starts. For amd64 that is a Multiboot 2 kernel. For arm64 it is a Linux Image
// that is also a UEFI program.
func Standalone(arch Arch, packed []byte, s Settings) ([]byte, error) {
	// The space makes even a line without words override the loader's.
	line := strings.Join(s.BootLine, " ") + " "
	if len(line)-1 > abi.MaxBootLine {
		return nil, fmt.Errorf("the boot line has %d bytes, and the most is %d", len(line)-1, abi.MaxBootLine)
	}
	unwrap, addLoaderHeader := unwrapPVH, addMultibootHeader
	if arch == ARM64 {
		unwrap, addLoaderHeader = unwrapLinuxImage, addPEHeader
	}
	image, entry, ok := unwrap(packed)
	if !ok || len(image) < pageSize {
		return nil, errNotPacked
	}
	image = bytes.Clone(image)
	header := decode[layout.Header](image[layout.HeaderOffset:])
	header.BootLine = layout.Section{Offset: bootLineOffset, Size: uint64(copy(image[bootLineOffset:], line))}
	header.KeepScreen = s.KeepScreen
	copy(image[layout.HeaderOffset:], encode(header))
	addLoaderHeader(image, entry, header)
	return image, nil
}

// unwrapPVH undoes writePVH.
func unwrapPVH(packed []byte) (image []byte, entry uint64, ok bool) {
	if len(packed) < elfImageOffset || !bytes.HasPrefix(packed, []byte(elf.ELFMAG)) {
		return nil, 0, false
	}
	return packed[elfImageOffset:], decode[elf.Header64](packed).Entry - layout.LoadAddressAMD64, true
}

// unwrapLinuxImage undoes writeLinuxImage.
func unwrapLinuxImage(packed []byte) (image []byte, entry uint64, ok bool) {
	if len(packed) < layout.HeaderOffset {
		return nil, 0, false
	}
	const wordsField = 1<<26 - 1 // of a branch
	header := decode[linuxHeader](packed)
	return packed, uint64(header.Code[0]&wordsField) * 4, header.Magic == linuxMagic
}

// decode is the inverse of encode.
func decode[T any](b []byte) (fields T) {
	if _, err := binary.Decode(b, binary.LittleEndian, &fields); err != nil {
		panic(err) // T has no fixed size, or the caller has not checked b's
	}
	return fields
}
