package arch

import "unsafe"

// MapFramebuffer maps a screen's pixels, uncached, and returns them.
func MapFramebuffer(start Phys, size int) []byte {
	return unsafe.Slice((*byte)(At(uintptr(MapDevice(start, uint64(size))))), size)
}
