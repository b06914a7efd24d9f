//go:build linux

package main

import (
	"errors"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/screen"
	"github.com/lagom-os/lagom/kernel/dev/screen/painter"
)

// loader is what the loader handed over, whichever it was. A loader of Linux
// Images leaves it empty, and says everything in the device tree.
var loader struct {
	bootLine    string
	memory      firmware.Ranges // free RAM, the image's included
	acpiRoot    arch.Phys
	framebuffer arch.Phys // or 0
	mode        screen.Mode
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
func showScreen() {
	if loader.framebuffer == 0 || !loader.mode.Usable() {
		return
	}
	size := loader.mode.Size()
	painter.Use(arch.MapFramebuffer(loader.framebuffer, size), loader.mode)
	if imageHeader().KeepScreen {
		kernel.StayOn()
	}
	// Some boards keep the pixels in RAM that their memory map calls free.
	if !loader.memory.Remove(firmware.RangeAt(uint64(loader.framebuffer), uint64(size))) {
		must(errManyPieces)
	}
}

var errManyPieces = errors.New("the firmware's memory map has too many pieces")
