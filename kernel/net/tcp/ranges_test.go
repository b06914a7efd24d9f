package tcp

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/kernel/net/wire"
)

// runs returns the stretches of a bitmap that have some value.
func runs(bits []bool, origin wire.Seq, value bool) (found []wire.Range) {
	for i, bit := range bits {
		switch {
		case bit != value:
		case i > 0 && bits[i-1] == value:
			found[len(found)-1].End++
		default:
			found = append(found, wire.Range{Start: origin.Add(i), End: origin.Add(i + 1)})
		}
	}
	return found
}

func TestRangesAgreeWithABitmap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 200
		var rs ranges
		bits := make([]bool, size)
		origin := rapid.SampledFrom([]wire.Seq{0, 1<<31 - size/2, 1<<32 - size/2}).Draw(t, "origin")
		add := func(start, end int) {
			rs.add(wire.Range{Start: origin.Add(start), End: origin.Add(end)})
			with := slices.Concat(bits[:start], slices.Repeat([]bool{true}, end-start), bits[end:])
			if len(runs(with, origin, true)) <= len(rs.at) {
				bits = with
			}
		}
		draw := func(t *rapid.T) (start, end int) {
			start = rapid.IntRange(0, size-1).Draw(t, "start")
			return start, rapid.IntRange(start+1, size).Draw(t, "end")
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) { add(draw(t)) },
			"add many": func(t *rapid.T) {
				for start, end := draw(t); start < end; start += 3 {
					add(start, start+1)
				}
			},
			"drop": func(t *rapid.T) {
				_, end := draw(t)
				rs.dropBefore(origin.Add(end))
				clear(bits[:end])
			},
			"": func(t *rapid.T) {
				if want := runs(bits, origin, true); !slices.Equal(rs.all(), want) {
					t.Fatalf("it has %v, not %v", rs.all(), want)
				}
				start, end := draw(t)
				r := wire.Range{Start: origin.Add(start), End: origin.Add(end)}
				gaps, held := runs(bits[start:end], r.Start, false), r.Len()
				for _, gap := range gaps {
					held -= gap.Len()
				}
				if got := rs.within(r); got != held {
					t.Fatalf("within(%v) = %d, not %d", r, got, held)
				}
				if got := rs.firstGap(r); gaps == nil && got.Len() > 0 || gaps != nil && got != gaps[0] {
					t.Fatalf("firstGap(%v) = %v, and the gaps are %v", r, got, gaps)
				}
			},
		})
	})
}
