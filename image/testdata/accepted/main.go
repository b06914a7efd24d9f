// Command accepted is a kernel that uses all of the dialect. Booted, it prints
// a line for each feature, provokes each kind of panic, and powers off.
package main

import (
	"unsafe"

	"github.com/lagom-os/lagom/image/testdata/handlers"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/internal/symtab"
)

func start()
func putByte(b byte)
func powerOff()
func imageBase() unsafe.Pointer

func main() {}

var (
	stack  [64 << 10]byte
	g0     = &handlers.G
	keep   unsafe.Pointer
	panics int
)

func run() {
	keep = unsafe.Pointer(&handlers.Table)
	for _, f := range &features {
		if f.works() {
			say(f.name, "works")
		} else {
			say(f.name, "FAILS")
		}
	}
	handlers.Caught = caught
	provokeNext()
}

func provokeNext() {
	if panics++; panics <= len(provocations) {
		provocations[panics-1]()
	}
	powerOff()
}

func caught(what string, caller uintptr) {
	base := imageBase()
	symbols := (*layout.Header)(unsafe.Add(base, layout.HeaderOffset)).Symbols
	table := symtab.Table(unsafe.Slice((*byte)(unsafe.Add(base, symbols.Offset)), symbols.Size))
	at, _ := table.Lookup(caller - 1)
	say(what, at.Func)
	provokeNext()
}

//go:noinline
func say(subject, predicate string) {
	for _, s := range [...]string{subject, ": ", predicate, "\n"} {
		for i := range len(s) {
			putByte(s[i])
		}
	}
}
