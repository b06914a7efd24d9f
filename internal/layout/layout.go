// Package layout describes a Lagom image as it lies in memory, for the host
// that packs it and the kernel that reads it.
//
// An image is one run of bytes, loaded at a 2 MiB boundary and mapped at Base:
//
//	first page   Linux's header on arm64, the Header, and in an image that boots
//	             without QEMU's help, its loader's header and its boot line
//	text, read-only data, data and zeroed data of the linked kernel
//	the symbol table, the first program's command, the descriptors of Go runtimes, the shares, the archive
//
// Each part begins on a page.
package layout

const (
	// Base is the virtual address of the image's first byte, on both ports.
	Base = 0xffffffff80200000
	// TextOffset is where the kernel's text begins.
	TextOffset = 0x1000
	// HeaderOffset leaves room for arm64's Linux Image header.
	HeaderOffset = 64
	// Alignment divides the physical address of the image's first byte.
	Alignment = 2 << 20
	// UEFIEntry is how far past the entry point UEFI enters, on arm64.
	UEFIEntry = 4
	// LoadAddressAMD64 is the physical address that a PVH loader is asked for.
	LoadAddressAMD64 = 0x200000
	// LowMemoryAMD64 is how much the entry code maps as it lies. The image must be in it.
	LowMemoryAMD64 = 1 << 30
	// MaxKernel is the most that the entry code maps. The linked kernel must fit.
	MaxKernel = 16 << 20
	// MaxImage keeps the whole image within LowMemoryAMD64, and below the top of the address space.
	MaxImage = 1000 << 20
	// LeastMemory is what the self-tests and the shell need, beside the image.
	LeastMemory = 16 << 20
)

// A Header locates the parts of an image, by offsets from its first byte. It
// is stored little-endian, without padding.
type Header struct {
	TextEnd     uint64  // page-aligned; read-only data follows
	ReadOnlyEnd uint64  // page-aligned; writable data follows, up to Symbols
	Symbols     Section // as package symtab reads it
	Command     Section // a packed abi.Command
	Archive     Section // cpio "newc", as package archive reads it
	BootLine    Section // if empty, the loader's counts
	KeepScreen  bool    // a machine with a screen stays on when the first program ends
	_           [7]byte
	Size        uint64 // of the whole image, page-aligned

	// New fields go here: lagom knows an image of an earlier release by those above.

	Runtimes Section // descriptors of the Go programs, as goabi.Find reads them
	Shares   Section // abi.Shares
}

// A Section is a part of the image.
type Section struct{ Offset, Size uint64 }
