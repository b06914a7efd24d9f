package linux

import "golang.org/x/sys/cpu"

var hasAVX = cpu.X86.HasAVX

// divide has none of the compiler's checks, so it is the CPU that objects to 0.
func divide(by int) int
