package bus

// A Port is an address in x86's I/O space.
type Port uint16

// In8 reads a byte from p.
func In8(p Port) uint8

// In32 reads 32 bits from p.
func In32(p Port) uint32

// Out8 writes a byte to p.
func Out8(p Port, value uint8)

// Out16 writes 16 bits to p.
func Out16(p Port, value uint16)

// Out32 writes 32 bits to p.
func Out32(p Port, value uint32)

// Ports are a device's byte-wide registers, at consecutive ports from this one.
type Ports Port

// Read returns the register with that index.
func (p Ports) Read(index uint8) uint8 { return In8(Port(p) + Port(index)) }

// Write sets the register with that index.
func (p Ports) Write(index, value uint8) { Out8(Port(p)+Port(index), value) }
