//go:build arm64

// Stores has store-releases in its code, and words that look like them in its data.
package main

import (
	"os"
	"sync/atomic"
)

// These are in assembly. All but the first have a store-release's bits as data.
func widths()
func literal()
func table()
func unreachable()
func onlyData()

var cells [8]atomic.Uint32

// choose has a jump table, so no direct branch leads to its stores.
//
//go:noinline
func choose(n int) {
	switch n {
	case 0:
		cells[0].Store(7)
	case 1:
		cells[1].Store(6)
	case 2:
		cells[2].Store(5)
	case 3:
		cells[3].Store(4)
	case 4:
		cells[4].Store(3)
	case 5:
		cells[5].Store(2)
	case 6:
		cells[6].Store(1)
	case 7:
		cells[7].Store(0)
	}
}

func main() {
	choose(len(os.Args))
	for _, f := range []func(){widths, literal, table, unreachable, onlyData} {
		println(f)
	}
}
