//go:build linux

package main

import (
	"math"

	"github.com/lagom-os/lagom/arch"
)

// reserveFirmware keeps from the allocator the RAM that the loader's memory
// map, if it gave one, does not call free.
func reserveFirmware() {
	var end uint64
	for _, r := range loader.memory.All() {
		reserve(arch.Phys(end), r.Start-end)
		end = r.End
	}
	if end != 0 {
		reserve(arch.Phys(end), math.MaxUint64-end)
	}
}
