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

// Read16 returns the 16-bit register r.
func (r Register) Read16() uint16 { return load16(r) }

// Write16 sets the 16-bit register r.
func (r Register) Write16(value uint16) { store16(r, value) }

// Read8 returns the 8-bit register r.
func (r Register) Read8() uint8 { return load8(r) }

// Write8 sets the 8-bit register r.
func (r Register) Write8(value uint8) { store8(r, value) }

func load32(r Register) uint32
func store32(r Register, value uint32)
func load16(r Register) uint16
func store16(r Register, value uint16)
func load8(r Register) uint8
func store8(r Register, value uint8)

// A Bank is a device's byte-wide registers, as a board has wired them to memory.
type Bank struct {
	Base  Register
	Shift uint8 // they are 1<<Shift bytes apart
	Wide  bool  // each is the low byte of a word, which must be moved whole
}

// Read returns the register with that index.
func (b Bank) Read(index uint8) uint8 {
	if b.Wide {
		return uint8(load32(b.register(index)))
	}
	return load8(b.register(index))
}

// Write sets the register with that index.
func (b Bank) Write(index, value uint8) {
	if b.Wide {
		store32(b.register(index), uint32(value))
	} else {
		store8(b.register(index), value)
	}
}

func (b Bank) register(index uint8) Register { return b.Base + Register(index)<<b.Shift }
