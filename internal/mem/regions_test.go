package mem

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/arch"
)

func pages(start, end int) Range {
	return Range{uintptr(start) * arch.PageSize, uintptr(end) * arch.PageSize}
}

// A model says of each page what was last mapped there, or nil.
type model [24]*Region

func (m *model) count(start, end int) (mapped int) {
	for _, r := range m[start:end] {
		if r != nil {
			mapped++
		}
	}
	return mapped
}

// check compares l with m, and checks that l is ordered and merged.
func (m *model) check(t *rapid.T, l *layout) {
	for i, r := range l.regions[:l.count] {
		if r.Start >= r.End {
			t.Fatalf("region %d is empty", i)
		}
		if i == 0 {
			continue
		}
		if before := &l.regions[i-1]; before.End > r.Start || before.End == r.Start && before.Access == r.Access && before.Content == nil && r.Content == nil {
			t.Fatalf("region %d overlaps the one before, or should be part of it", i)
		}
	}
	for i, want := range m {
		page := pages(i, i+1)
		got := l.at(page.Start)
		if got != l.at(page.End-1) || (got == nil) != (want == nil) {
			t.Fatalf("page %d is mapped: %v, want %v", i, got != nil, want != nil)
		}
		if got != nil && (got.Access != want.Access || !bytes.Equal(fill(got, page.Start), fill(want, page.Start))) {
			t.Fatalf("page %d has the wrong access or content", i)
		}
	}
}

// fill returns a page as Space.Fault would make it.
func fill(r *Region, address uintptr) []byte {
	page := make([]byte, arch.PageSize)
	content, offset := r.contentOf(address)
	copy(page[offset:], content)
	return page
}

func randomBytes(seed byte, n int) []byte {
	p := make([]byte, n)
	rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

func TestLayoutMatchesAModelOfEachPage(t *testing.T) {
	const size = len(model{})
	files := [][]byte{nil, randomBytes(1, size*arch.PageSize), randomBytes(2, size*arch.PageSize)}
	span := func(t *rapid.T) (start, end int) {
		start = rapid.IntRange(0, size-1).Draw(t, "start")
		return start, rapid.IntRange(start+1, size).Draw(t, "end")
	}
	rapid.Check(t, func(t *rapid.T) {
		l, m := new(layout), new(model)
		replace := func(t *rapid.T, with *Region) {
			start, end := span(t)
			if with != nil {
				with.Range = pages(start, end)
			}
			if !l.replace(pages(start, end), with) {
				t.Fatal("replace failed")
			}
			for i := start; i < end; i++ {
				m[i] = with
			}
			m.check(t, l)
		}
		t.Repeat(map[string]func(*rapid.T){
			"map": func(t *rapid.T) {
				replace(t, &Region{
					Access:    rapid.SampledFrom([]arch.Access{0, arch.Read}).Draw(t, "access"),
					Content:   files[rapid.IntRange(0, len(files)-1).Draw(t, "file")],
					ContentAt: rapid.SampledFrom([]uintptr{0, arch.PageSize}).Draw(t, "at"),
				})
			},
			"unmap": func(t *rapid.T) { replace(t, nil) },
			"ask": func(t *rapid.T) {
				start, end := span(t)
				r, mapped := pages(start, end), m.count(start, end)
				if l.vacant(r) != (mapped == 0) || l.covers(r) != (mapped == end-start) {
					t.Fatalf("vacant: %v, covered: %v, with %d pages mapped", l.vacant(r), l.covers(r), mapped)
				}
			},
			"find a gap": func(t *rapid.T) {
				start, end := span(t)
				n := rapid.IntRange(1, size+1).Draw(t, "pages")
				top := end
				for top-n >= start && m.count(top-n, top) > 0 {
					top--
				}
				if got, found := l.highestGap(uintptr(n)*arch.PageSize, pages(start, end)); found != (top-n >= start) || found && got != pages(top-n, top) {
					t.Fatalf("got %#x, %v; want the gap below page %d, if it is within range", got, found, top)
				}
			},
		})
	})
}

func TestFullLayoutRefusesOnlyWhatAddsARegion(t *testing.T) {
	full := new(layout) // three pages mapped of every four
	for i := range MaxRegions {
		r := Region{Range: pages(4*i, 4*i+3), Access: arch.Read}
		if !full.replace(r.Range, &r) {
			t.Fatalf("region %d was refused", i)
		}
	}
	for name, test := range map[string]struct {
		where Range
		with  *Region
		count int // 0 if it is refused
	}{
		"a new region":    {pages(3, 4), &Region{Access: arch.Write}, 0},
		"a hole":          {pages(1, 2), nil, 0},
		"a trim":          {pages(0, 1), nil, MaxRegions},
		"a replacement":   {pages(4, 7), &Region{Access: arch.Write}, MaxRegions},
		"a bridge":        {pages(3, 4), &Region{Access: arch.Read}, MaxRegions - 1},
		"a longer last":   {pages(4*MaxRegions-1, 4*MaxRegions), &Region{Access: arch.Read}, MaxRegions},
		"all but the top": {pages(0, 4*MaxRegions-2), nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			l := *full
			if test.with != nil {
				test.with.Range = test.where
			}
			done := l.replace(test.where, test.with)
			if done != (test.count != 0) || done && l.count != test.count {
				t.Fatalf("replace = %v, leaving %d regions", done, l.count)
			}
			for i := range l.regions {
				if !done && (l.count != full.count || l.regions[i].Range != full.regions[i].Range) {
					t.Fatalf("the refusal changed region %d", i)
				}
			}
		})
	}
}

func TestPageHoldsItsPartOfTheContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 4 * arch.PageSize
		at := rapid.IntRange(0, size).Draw(t, "at")
		r := Region{Content: randomBytes(1, rapid.IntRange(0, size-at).Draw(t, "length")), ContentAt: uintptr(at)}
		want := make([]byte, size)
		copy(want[at:], r.Content)
		for page := uintptr(0); page < size; page += arch.PageSize {
			if !bytes.Equal(fill(&r, page), want[page:][:arch.PageSize]) {
				t.Fatalf("the page at %#x is wrong", page)
			}
		}
	})
}

func TestRoundingToPages(t *testing.T) {
	const last = ^uint64(0) &^ (arch.PageSize - 1)
	for _, test := range []struct{ address, down, up uint64 }{{0, 0, 0}, {1, 0, 4096}, {4096, 4096, 4096}, {8191, 4096, 8192}, {last + 1, last, 0}} {
		if down, up := PageDown(test.address), PageUp(test.address); down != test.down || up != test.up {
			t.Errorf("%#x rounds to %#x and %#x, want %#x and %#x", test.address, down, up, test.down, test.up)
		}
	}
}
