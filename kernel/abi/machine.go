package abi

// Machine describes the hardware that the boot found.
type Machine struct {
	ClockHz uint64
}
