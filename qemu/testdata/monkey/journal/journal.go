// Package journal is how a monkey leaves word of its last calls. It keeps them in
// its own memory, where the host can find them after the kernel has died.
package journal

import "github.com/lagom-os/lagom/internal/abi"

// Magic begins every Page.
const Magic = 0x31_79656b6e6f6d_fe

// A Page is one thread's journal. It lies at the start of a page of memory.
type Page struct {
	Magic           uint64
	Program, Thread uint64
	Entries         [32]Entry // a ring
}

// An Entry is one call.
type Entry struct {
	Clock    uint64 // the CPU's counter, or 0 if the entry is unused
	Name     abi.Name
	Number   uint64
	Args     [6]uint64
	Result   int64
	Returned bool
	_        [7]byte
}
