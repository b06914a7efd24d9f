package multiboot

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

// FuzzParse checks that all that it finds is from its input.
func FuzzParse(f *testing.F) {
	f.Add(information(tag(1, []byte("line")), memory, oldRoot, pixels(32, 1), newRoot, tag(0, nil)))
	f.Fuzz(func(t *testing.T, input []byte) {
		info := Parse(slices.Clip(input))
		for _, m := range info.Memory {
			entry := slices.Concat(binary.LittleEndian.AppendUint64(nil, m.Start), binary.LittleEndian.AppendUint64(nil, m.Size), words(m.Kind))
			if !bytes.Contains(input, entry) {
				t.Errorf("the memory %+v is not from the input", m)
			}
		}
		mode := info.Mode
		shape := words(uint32(mode.Pitch), uint32(mode.Width), uint32(mode.Height))
		if !bytes.Contains(input, info.ACPIRoot) || info.Framebuffer != 0 && !bytes.Contains(input, shape) {
			t.Errorf("%+v is not from the input", info)
		}
		if mode.Usable() && mode.Size()/mode.Height < mode.Width*mode.PixelSize {
			t.Errorf("the mode %+v is usable, but has %d bytes", mode, mode.Size())
		}
	})
}
