package sched

import _ "unsafe" // for go:linkname

// Unpreempted calls f, and keeps Go's scheduler from stopping it meanwhile. The
// kernel's still may.
//
// The collector, and the start or end of any [Thread], stop the whole program
// until f returns, so keep it short. It is a fatal error for f to panic or to
// block: no channels, locks, sleeps or I/O, other than by raw system calls.
func Unpreempted(f func()) {
	procPin()
	f()
	procUnpin()
}

// The runtime keeps these two available by name: see go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
