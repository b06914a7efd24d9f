package image

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

const pageSize = 4096

func pageUp(n uint64) uint64 { return (n + pageSize - 1) &^ (pageSize - 1) }

// Pack writes an image that QEMU's -kernel boots. Its file system holds files and
// mounts shares, and its first program is started by the command first. It adds a descriptor
// of each Go program's runtime, and tells the Source's Log of a program that gets none.
func (k *Kernel) Pack(w io.Writer, first abi.Command, files []File, shares ...abi.Share) error {
	write := writePVH
	if k.Arch == ARM64 {
		write = writeLinuxImage
	}
	return k.pack(w, write, first, files, shares)
}

// PackDirect is Pack for QEMU's usual board with no firmware, in the form that it loads soonest.
func (k *Kernel) PackDirect(w io.Writer, first abi.Command, files []File, shares ...abi.Share) error {
	write := writePVH
	if k.Arch == ARM64 {
		write = writeVirtELF
	}
	return k.pack(w, write, first, files, shares)
}

// A format writes an image as some loader wants it. Entry is an offset in the image.
type format func(w io.Writer, image []byte, entry uint64) error

func (k *Kernel) pack(w io.Writer, write format, first abi.Command, files []File, shares []abi.Share) error {
	command, err := first.Pack()
	if err != nil {
		return err
	}
	archive, err := archive(files)
	if err != nil {
		return err
	}

	header := layout.Header{TextEnd: k.TextEnd, ReadOnlyEnd: k.ReadOnlyEnd, Size: pageUp(uint64(len(k.Memory)))}
	place := func(part []byte) layout.Section {
		s := layout.Section{Offset: header.Size, Size: uint64(len(part))}
		header.Size = pageUp(s.Offset + s.Size)
		return s
	}
	header.Symbols = place(k.Symbols)
	header.Command = place(command)
	runtimes := k.runtimes(first.Path, files)
	header.Runtimes = place(runtimes)
	mounts := []byte(abi.PackShares(shares))
	header.Shares = place(mounts)
	header.Archive = place(archive)
	if header.Size > layout.MaxImage {
		return fmt.Errorf("the image would take %d MiB, and the most is %d MiB", header.Size>>20, layout.MaxImage>>20)
	}

	image := make([]byte, header.Size)
	copy(image, k.Memory)
	copy(image[layout.HeaderOffset:], encode(header))
	copy(image[header.Symbols.Offset:], k.Symbols)
	copy(image[header.Command.Offset:], command)
	copy(image[header.Runtimes.Offset:], runtimes)
	copy(image[header.Shares.Offset:], mounts)
	copy(image[header.Archive.Offset:], archive)
	return write(w, image, k.Entry)
}

// encode lays out a struct of fixed size, little-endian and without padding.
func encode[T any](fields T) []byte {
	b, err := binary.Append(nil, binary.LittleEndian, fields)
	if err != nil {
		panic(err) // T has no fixed size
	}
	return b
}
