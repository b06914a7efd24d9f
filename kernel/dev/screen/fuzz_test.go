package screen

import (
	"bytes"
	"testing"
)

// FuzzOutput checks that the pixels depend on the text alone, and not on when it was painted.
func FuzzOutput(f *testing.F) {
	f.Add([]byte("a\tb\r\nµ\b\x1b[2;3H\x1b[1;31mc\x1b[K\x1b[9A\x1b[2D\x1b[J0123456789\n\n\n\x1b(B\x1b[2J\x1b[C\x1b[Bx"), uint8(40), uint8(30), uint8(4))
	f.Fuzz(func(t *testing.T, output []byte, width, height, pixelSize uint8) {
		mode := Mode{Width: int(width % 64), Height: int(height % 64), PixelSize: int(pixelSize % 6)}
		if mode.Pitch = mode.Width * mode.PixelSize; !mode.Usable() {
			return
		}
		var often, once Screen
		often.Init(make([]byte, mode.Size()), mode)
		once.Init(make([]byte, mode.Size()), mode)
		for _, b := range output {
			often.Put(b)
			often.Paint()
			once.Put(b)
		}
		if once.Paint(); !bytes.Equal(often.pixels, once.pixels) {
			t.Errorf("the screen %q has stale pixels", &once.terminal)
		}
		if once.print("\nx"); once.line(once.row)[0] != 'x' {
			t.Errorf("the next line is lost: %q", &once.terminal)
		}
	})
}
