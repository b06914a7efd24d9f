// Package wild tests that no argument to a system call can harm the kernel. It
// takes a good call of every kind, and spoils one argument at a time in a fixed
// list of ways. It runs only on Lagom.
package wild

// callOnStack makes a system call with no arguments and the given stack
// pointer. If the call returns, the program ends on an illegal instruction.
func callOnStack(number, stack uintptr)
