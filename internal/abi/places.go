package abi

// The directories that every machine can write to. Each is a file system in
// memory. Packed files that lie under one stay visible, and read-only.
//
// If the first program starts in one of them, that one is left read-only as a
// whole: the program was run from a folder of that name on the host, and what it
// wrote there would vanish with the machine.
const (
	TempDir         = "/tmp"
	SharedMemoryDir = "/dev/shm"
	HomeDir         = "/run/home"
	// SpareTempDir stands in for whichever of the others is left read-only.
	SpareTempDir = "/run/tmp"
)
