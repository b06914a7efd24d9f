package ring

import (
	"bytes"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestRingMatchesASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 16).Draw(t, "size")
		r := Over(make([]byte, size))
		var written []byte // all that ever was
		start := 0
		length := rapid.IntRange(0, 20)
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				p := make([]byte, length.Draw(t, "length"))
				for i := range p {
					p[i] = byte(len(written) + i)
				}
				want := min(len(p), size-len(written[start:]))
				if got := r.Write(p); got != want {
					t.Fatalf("Write = %d, want %d", got, want)
				}
				written = append(written, p[:want]...)
			},
			"read": func(t *rapid.T) {
				p := make([]byte, length.Draw(t, "length"))
				want := written[start:min(start+len(p), len(written))]
				if got := p[:r.Read(p)]; !bytes.Equal(got, want) {
					t.Fatalf("Read gives %v, want %v", got, want)
				}
				start += len(want)
			},
			"peek": func(t *rapid.T) {
				p := make([]byte, length.Draw(t, "length"))
				from := rapid.OneOf(rapid.Uint64Range(0, uint64(len(written))+2), rapid.Just[uint64](math.MaxUint64)).Draw(t, "from")
				first := max(int(min(from, uint64(len(written)))), start)
				end := min(first+len(p), len(written))
				if n, next := r.Peek(p, from); !bytes.Equal(p[:n], written[first:end]) || next != uint64(end) {
					t.Fatalf("Peek gives %v and %d, want %v and %d", p[:n], next, written[first:end], end)
				}
			},
			"drop": func(t *rapid.T) {
				n := length.Draw(t, "length")
				r.Drop(n)
				start = min(start+n, len(written))
			},
			"": func(t *rapid.T) {
				if held := len(written) - start; r.Len() != held || r.Room() != size-held {
					t.Fatalf("Len is %d and Room %d, want %d and %d", r.Len(), r.Room(), held, size-held)
				}
			},
		})
	})
}
