package acpi

// PowerOff says how to turn the machine off. With PM1 control registers, write the
// word ValueA to PortA, then ValueB to PortB unless that port is 0. A machine with
// ACPI's reduced hardware has instead one byte to write, to a port or to memory.
type PowerOff struct {
	PortA, PortB   uint16
	ValueA, ValueB uint16

	SleepPort    uint16
	SleepAddress uint64
	SleepValue   uint8
}

// The FADT's fields (5.2.9). Those with an X are later, wider forms, which take precedence.
const (
	fadtDSDT, fadtXDSDT         = 40, 140
	fadtControlA, fadtXControlA = 64, 172
	fadtControlB, fadtXControlB = 68, 184
	fadtTimer, fadtXTimer       = 76, 208
	fadtCentury                 = 108
	fadtFlags, reducedHardware  = 112, 1 << 20
	fadtSleepControl            = 244
)

// A wide port is a generic address (5.2.3.2).
const (
	genericSpace, genericAddress = 0, 4
	spaceMemory, spaceIO         = 0, 1
	maxPort                      = 0xffff
	maxAddress                   = 1<<46 - 1 // that the kernel can map
)

// The PM1 control registers (4.8.3.2.1). The sleep control register is their high byte (4.8.3.7).
const (
	sleepTypeShift, sleepTypeMask = 10, 7
	sleepEnable                   = 1 << 13
)

func (m *Machine) parseFADT(read Memory, fadt record) error {
	if fadt == nil {
		return errFADT
	}
	m.PMTimer = port(fadt, fadtTimer, fadtXTimer)
	m.CenturyRegister = uint8(fadt.field(fadtCentury, 1))

	address := dsdtAddress(fadt)
	m.No8042 = denies8042(read, fadt, address)
	off := powerSwitch(fadt)
	if address == 0 || off == (PowerOff{}) {
		return nil
	}
	dsdt := read.table(address, "DSDT")
	if dsdt == nil {
		return errDSDT
	}
	a, b, ok := softOffTypes(dsdt[headerSize:])
	switch {
	case !ok:
		return nil
	case off.PortA != 0:
		off.ValueA, off.ValueB = sleepCommand(a), sleepCommand(b)
	default:
		off.SleepValue = uint8(sleepCommand(a) >> 8)
	}
	m.PowerOff = off
	return nil
}

func dsdtAddress(fadt record) uint64 {
	if address := fadt.field(fadtXDSDT, 8); address != 0 {
		return address
	}
	return fadt.field(fadtDSDT, 4)
}

// powerSwitch returns the registers of a PowerOff, without their values.
func powerSwitch(fadt record) PowerOff {
	if fadt.field(fadtFlags, 4)&reducedHardware == 0 {
		if a := port(fadt, fadtControlA, fadtXControlA); a != 0 {
			return PowerOff{PortA: a, PortB: port(fadt, fadtControlB, fadtXControlB)}
		}
		return PowerOff{}
	}
	space, address := fadt.field(fadtSleepControl+genericSpace, 1), fadt.field(fadtSleepControl+genericAddress, 8)
	switch {
	case space == spaceIO && address <= maxPort:
		return PowerOff{SleepPort: uint16(address)}
	case space == spaceMemory && address <= maxAddress:
		return PowerOff{SleepAddress: address}
	}
	return PowerOff{}
}

// port returns the I/O port that either of two fields gives, or 0.
func port(fadt record, narrow, wide int) uint16 {
	port := fadt.field(wide+genericAddress, 8)
	if port == 0 || fadt.field(wide+genericSpace, 1) != spaceIO {
		port = fadt.field(narrow, 4)
	}
	if port > maxPort {
		return 0
	}
	return uint16(port)
}

func sleepCommand(sleepType uint64) uint16 {
	return uint16(sleepType&sleepTypeMask)<<sleepTypeShift | sleepEnable
}

// AML's encodings (20.2).
const (
	amlZero, amlOne                      = 0x00, 0x01
	amlByte, amlWord, amlDWord, amlQWord = 0x0a, 0x0b, 0x0c, 0x0e

	nameSoftOff     = "\x08_S5_\x12"   // Name(_S5_, Package
	nameRootSoftOff = "\x08\\_S5_\x12" // Name(\_S5_, Package
)

// softOffTypes returns the sleep types, for the two control registers, that
// mean off (7.4.2). Firmware states them as a package of constants, so a
// search finds them without an interpreter for AML.
func softOffTypes(aml record) (a, b uint64, ok bool) {
	for ; len(aml) > 0 && !ok; aml = aml[1:] {
		switch {
		case aml.begins(nameSoftOff):
			a, b, ok = firstTwo(aml[len(nameSoftOff):])
		case aml.begins(nameRootSoftOff):
			a, b, ok = firstTwo(aml[len(nameRootSoftOff):])
		}
	}
	return a, b, ok
}

// firstTwo reads a package: its length, its count of elements, and the first two of them.
func firstTwo(pkg record) (a, b uint64, ok bool) {
	lengthSize := 1 + int(pkg.field(0, 1)>>6)
	count := pkg.field(lengthSize, 1)
	if count == 0 {
		return 0, 0, false
	}
	a, rest, ok := cutInteger(pkg[lengthSize+1:])
	if count == 1 {
		return a, a >> 8, ok // ACPI 1.0 packs both into one
	}
	b, _, ok = cutInteger(rest)
	return a, b, ok
}

func cutInteger(aml record) (value uint64, rest record, ok bool) {
	if len(aml) == 0 {
		return 0, nil, false
	}
	var size int
	switch aml[0] {
	case amlZero, amlOne:
		return uint64(aml[0]), aml[1:], true
	case amlByte:
		size = 1
	case amlWord:
		size = 2
	case amlDWord:
		size = 4
	case amlQWord:
		size = 8
	}
	if size == 0 || 1+size > len(aml) {
		return 0, nil, false
	}
	return aml.field(1, size), aml[1+size:], true
}
