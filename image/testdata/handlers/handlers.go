// Package handlers stands in for the kernel's panic handlers. Each reports to
// Caught with the return address that its frame pointer leads to.
package handlers

// Caught receives every panic.
var Caught func(what string, caller uintptr)

// Table keeps the handlers from the linker's dead code pass.
var Table = struct {
	value func(any)
	rest  [5]func()
}{panicValue, [...]func(){panicBounds, panicDivide, panicAppend, panicStack, panicOther}}

// returnAddress returns that of its caller.
func returnAddress() uintptr

func panicValue(e any) { Caught(e.(string), returnAddress()) }
func panicBounds()     { Caught("bounds", returnAddress()) }
func panicDivide()     { Caught("divide", returnAddress()) }
func panicAppend()     { Caught("append", returnAddress()) }
func panicOther()      { Caught("other", returnAddress()) }

// G stands in for the runtime's g.
var G struct {
	_     [2]uintptr
	Limit uintptr
}

//go:nosplit
func panicStack() {
	G.Limit = 0
	Caught("stack", returnAddress())
}
