package firmware

import (
	"slices"
	"testing"
)

func TestRangesMergeAndSplit(t *testing.T) {
	for _, test := range []struct {
		name              string
		add, remove, want []Range
	}{
		{"sorted", []Range{{5, 6}, {1, 2}, {3, 4}}, nil, []Range{{1, 2}, {3, 4}, {5, 6}}},
		{"neighbours merge", []Range{{1, 2}, {3, 4}, {2, 3}}, nil, []Range{{1, 4}}},
		{"empty and backward ranges", []Range{{1, 1}, {9, 3}, {4, 8}}, []Range{{6, 6}, {7, 5}}, []Range{{4, 8}}},
		{"a hole splits", []Range{{0, 9}}, []Range{{3, 5}}, []Range{{0, 3}, {5, 9}}},
		{"a hole spans several", []Range{{0, 2}, {3, 4}, {5, 9}}, []Range{{1, 6}}, []Range{{0, 1}, {6, 9}}},
		{"the top of memory", []Range{{0, 1<<64 - 1}}, []Range{{1, 1<<64 - 1}}, []Range{{0, 1}}},
	} {
		var s Ranges
		for _, r := range test.add {
			s.Add(r)
		}
		for _, r := range test.remove {
			s.Remove(r)
		}
		if !slices.Equal(s.All(), test.want) {
			t.Errorf("%s: got %v, want %v", test.name, s.All(), test.want)
		}
	}
}

func TestFullRangesRefuseOnlyWhatNeedsRoom(t *testing.T) {
	var full Ranges
	for i := range uint64(len(full.ranges)) {
		full.Add(Range{10 * i, 10*i + 5})
	}
	for _, test := range []struct {
		name   string
		change func(*Ranges, Range) bool
		r      Range
		fits   bool
	}{
		{"a new range", (*Ranges).Add, Range{6, 7}, false},
		{"a split", (*Ranges).Remove, Range{1, 2}, false},
		{"a longer range", (*Ranges).Add, Range{5, 7}, true},
		{"a shorter range", (*Ranges).Remove, Range{0, 2}, true},
	} {
		s := full
		if fits := test.change(&s, test.r); fits != test.fits || (s != full) != fits {
			t.Errorf("%s: returned %v and changed %v, want %v", test.name, fits, s != full, test.fits)
		}
	}
}

// FuzzRanges compares Ranges with a flag for each address.
func FuzzRanges(f *testing.F) {
	f.Add([]byte{0, 10, 50, 1, 20, 30, 0, 30, 60, 1, 0, 10, 1, 60, 70, 0, 19, 31})
	f.Fuzz(func(t *testing.T, steps []byte) {
		var s Ranges
		var want, got [256]bool
		for ; len(steps) >= 3; steps = steps[3:] {
			add, r := steps[0]%2 == 0, Range{uint64(steps[1]), uint64(steps[2])}
			if add && !s.Add(r) || !add && !s.Remove(r) {
				t.Fatalf("no room for %v in %v", r, s.All())
			}
			for a := r.Start; a < r.End; a++ {
				want[a] = add
			}
		}
		for i, r := range s.All() {
			if r.Start >= r.End || i > 0 && s.All()[i-1].End >= r.Start {
				t.Fatalf("not sorted and merged: %v", s.All())
			}
			for a := r.Start; a < r.End; a++ {
				got[a] = true
			}
		}
		if got != want {
			t.Fatalf("%v holds the wrong addresses", s.All())
		}
	})
}

func TestCPUsCountMoreThanTheyKeep(t *testing.T) {
	var c CPUs
	c.Add(0)
	for id := range uint64(70) {
		c.Add(2 * id)
	}
	if c.Count != 64 || c.Found != 70 || c.IDs[63] != 126 {
		t.Errorf("got %+v", c)
	}
}
