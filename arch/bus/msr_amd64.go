package bus

// An MSR is the number of one of x86's model-specific registers.
type MSR uint32

// ReadMSR reads one of the calling CPU's.
func ReadMSR(register MSR) uint64

// WriteMSR sets one of the calling CPU's.
func WriteMSR(register MSR, value uint64)
