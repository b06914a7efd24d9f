package inet

import "testing"

// The vectors are the reference implementation's, whose key and messages are the bytes 0, 1, 2 and so on.
func TestHashIsSipHash(t *testing.T) {
	key := Secret{0x0706050403020100, 0x0f0e0d0c0b0a0908}
	message := []uint64{key[0], key[1], 0x1716151413121110}
	for words, want := range []uint64{0x726fdb47dd0e0e31, 0x93f5f5799a932462, 0x3f2acc7f57c29bdb, 0xb8ad50c6f649af94} {
		if got := key.hash(message[:words]...); got != want {
			t.Errorf("%d bytes give %#x, want %#x", 8*words, got, want)
		}
	}
}
