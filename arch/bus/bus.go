// Package bus reads and writes device registers. Each access is one plain load
// or store: the compiler may merge or drop ordinary ones, and an atomic store
// on amd64 also reads.
package bus

// A Register is the virtual address of a memory-mapped register.
type Register uintptr

// Read returns the 32-bit register r.
func (r Register) Read() uint32 { return load32(r) }

// Write sets the 32-bit register r.
func (r Register) Write(value uint32) { store32(r, value) }

func load32(r Register) uint32
func store32(r Register, value uint32)
