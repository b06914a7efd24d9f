// Tamago makes the system calls of a TamaGo program for its user/linux target,
// in the same way, and no others. It is all assembly, and must be linked with
// -ldflags=-E=main.start so that Go's runtime never starts. Like a real one it
// has a function sys_clock_gettime, and the test makes it say GOOS=tamago.
//
// It maps its memory at a hint that it takes for granted, and moves its stack
// there. It prints, a byte at a time, the wall clock's timespec and 16 random
// bytes, and ends its one thread with status 7. A call that fails makes that 1.
package main

//lint:file-ignore U1000 The assembly uses them, through go_asm.h.

const (
	memoryStart = 0x80000000
	memorySize  = 512 << 20
	success     = 7
	failure     = 1
)

// A report is what is printed.
type report struct {
	seconds, nanoseconds int64
	random               [16]byte
}

func start()

//lint:ignore ST1003 It is TamaGo's name.
func sys_clock_gettime()

// main never runs. It keeps start in the program.
func main() { start() }
