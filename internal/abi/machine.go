package abi

// Machine describes the hardware that the boot found. A Name is empty where
// there is no such thing.
type Machine struct {
	Port       Name // amd64 or arm64
	Clock      Name // the counter that time is read from
	ClockHz    uint64
	Frequency  Name // where ClockHz came from
	Timer      Name
	Interrupts Name // the controller
	Starter    Name // how the CPUs after the first are started
	Serial     Name // the console's UART

	ScreenWidth, ScreenHeight uint32 // of the console's framebuffer in pixels, or 0

	CPUsFound uint32 // the firmware may list more than can be used
	CPUCount  uint32
	CPUs      [MaxCPUs]Processor

	// The RAM that the allocator was given, in rising order.
	RangeCount uint64
	Ranges     [MaxRanges]Range

	Keyboard                  Name   // the one that types at the console, if any
	ScreenColumns, ScreenRows uint32 // the characters that the screen holds, or 0
}

// A Processor is one CPU, and its place in the machine.
type Processor struct {
	HardwareID    uint64 // its APIC id, or the affinity in its MPIDR_EL1
	Package, Core uint32
}

// MaxRanges is the most separate stretches of RAM that the kernel can use.
const MaxRanges = 128

// A Range is the physical addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// ShareTag and a decimal index, from 0, make the mount tag of each of the host's folders.
const ShareTag = "share"
