package linux

// vectors holds every vector register: 16 of 32 bytes, or 32 of 16.
type vectors [512]byte

// holdVectors loads the registers from in, counts down, and stores them to out.
// Those that the CPU lacks are left as they were in out.
//
//go:noescape
func holdVectors(in, out *vectors, count int)

// vectorWiper returns a signal handler that zeroes the vector registers.
func vectorWiper() uintptr
