//go:build linux

package main

import (
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/firmware"
	"github.com/lagom-os/lagom/boot/layout"
)

// loader is what the loader handed over, whichever it was. A loader of Linux
// Images leaves it empty, and says everything in the device tree.
var loader struct {
	bootLine string
	memory   firmware.Ranges // free RAM, the image's included
	acpiRoot arch.Phys
}

func imageHeader() *layout.Header {
	return (*layout.Header)(arch.At(layout.Base + layout.HeaderOffset))
}

// chooseBootLine returns the boot line that the image carries, or else the one
// that the loader offers. A board's loader offers words that are meant for Linux.
func chooseBootLine(offered string) string {
	if own := section(imageHeader().BootLine); len(own) > 0 {
		return unsafe.String(&own[0], len(own))
	}
	return offered
}

// showScreen puts the console on the loader's framebuffer too, if it gave one.
func showScreen() {}

func mapped(start arch.Phys, size uintptr) unsafe.Pointer {
	arch.MapMemory(start, uint64(size))
	return start.Pointer()
}
