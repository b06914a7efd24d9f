//go:build linux

package linux

const (
	machineName      = "aarch64"
	cloneTLSArgument = 3
)

type linkCount = uint32 // st_nlink

// olderCalls has none, since this port was made after they had been replaced.
var olderCalls [0]handler
