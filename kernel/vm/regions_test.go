package vm

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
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

// newLayout returns an empty layout with room for n regions.
func newLayout(n int) *layout {
	l := new(layout)
	for l.capacity < n {
		l.stock(new(nodePage))
	}
	return l
}

// regionsOf returns a tree's regions in order, and checks its balance and its summaries.
func regionsOf(t rapid.TB, n *node) []Region {
	if n == nil {
		return nil
	}
	all := slices.Concat(regionsOf(t, n.below), []Region{n.Region}, regionsOf(t, n.above))
	var widest uintptr
	for i := 1; i < len(all); i++ {
		widest = max(widest, all[i].Start-all[i-1].End)
	}
	low, high := n.below.height(), n.above.height()
	if max(low-high, high-low) > 1 || n.height() != 1+max(low, high) {
		t.Fatalf("a tree of height %d has sides of %d and %d", n.height(), low, high)
	}
	if n.len() != len(all) || n.widestGap != widest || n.span != (Range{all[0].Start, all[len(all)-1].End}) {
		t.Fatalf("the summary at %#x is wrong", n.Range)
	}
	return all
}

// check compares l with m, and checks that l is ordered and merged.
func (m *model) check(t *rapid.T, l *layout) {
	regions := regionsOf(t, l.root)
	for i, r := range regions {
		if r.Start >= r.End {
			t.Fatalf("region %d is empty", i)
		}
		if i == 0 {
			continue
		}
		if before := &regions[i-1]; before.End > r.Start || before.End == r.Start && before.Access == r.Access && before.Backing.Size == 0 && r.Backing.Size == 0 {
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
	copy(page[offset:], content.Bytes())
	return page
}

func randomBytes(seed byte, n int) Backing {
	p := make([]byte, n)
	rand.NewChaCha8([32]byte{seed}).Read(p)
	return InImage(p)
}

func TestLayoutMatchesAModelOfEachPage(t *testing.T) {
	const size = len(model{})
	files := []Backing{{}, randomBytes(1, size*arch.PageSize), randomBytes(2, size*arch.PageSize)}
	span := func(t *rapid.T) (start, end int) {
		start = rapid.IntRange(0, size-1).Draw(t, "start")
		return start, rapid.IntRange(start+1, size).Draw(t, "end")
	}
	rapid.Check(t, func(t *rapid.T) {
		l, m := newLayout(size), new(model)
		replace := func(t *rapid.T, with *Region) {
			start, end := span(t)
			if with != nil {
				with.Range = pages(start, end)
			}
			if l.replace(pages(start, end), with) != OK {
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
					Access:  rapid.SampledFrom([]arch.Access{0, arch.Read}).Draw(t, "access"),
					Backing: files[rapid.IntRange(0, len(files)-1).Draw(t, "file")],
					At:      rapid.SampledFrom([]uintptr{0, arch.PageSize}).Draw(t, "at"),
				})
			},
			"unmap": func(t *rapid.T) { replace(t, nil) },
			"ask": func(t *rapid.T) {
				start, end := span(t)
				r, mapped := pages(start, end), m.count(start, end)
				if l.vacant(r) != (mapped == 0) {
					t.Fatalf("vacant: %v, with %d pages mapped", l.vacant(r), mapped)
				}
			},
			"find a gap": func(t *rapid.T) {
				start, end := span(t)
				n := rapid.IntRange(1, size+1).Draw(t, "pages")
				top := end
				for top-n >= start && m.count(top-n, top) > 0 {
					top--
				}
				if got, found := l.root.highestGap(uintptr(n)*arch.PageSize, pages(start, end)); found != (top-n >= start) || found && got != pages(top-n, top) {
					t.Fatalf("got %#x, %v; want the gap below page %d, if it is within range", got, found, top)
				}
			},
		})
	})
}

func TestFullLayoutRefusesOnlyWhatAddsARegion(t *testing.T) {
	const most = abi.MaxMappings
	for name, test := range map[string]struct {
		where Range
		with  *Region
		count int // 0 if it is refused
	}{
		"a new region":    {pages(3, 4), &Region{Access: arch.Write}, 0},
		"a hole":          {pages(1, 2), nil, 0},
		"a trim":          {pages(0, 1), nil, most},
		"a replacement":   {pages(4, 7), &Region{Access: arch.Write}, most},
		"a bridge":        {pages(3, 4), &Region{Access: arch.Read}, most - 1},
		"a longer last":   {pages(4*most-1, 4*most), &Region{Access: arch.Read}, most},
		"all but the top": {pages(0, 4*most-2), nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLayout(most + 1)
			for i := range most { // three pages mapped of every four
				r := Region{Range: pages(4*i, 4*i+3), Access: arch.Read}
				if l.replace(r.Range, &r) != OK {
					t.Fatalf("region %d was refused", i)
				}
			}
			before := regionsOf(t, l.root)
			if test.with != nil {
				test.with.Range = test.where
			}
			outcome := l.replace(test.where, test.with)
			switch after := regionsOf(t, l.root); {
			case test.count == 0 && (outcome != TooMany || !reflect.DeepEqual(before, after)):
				t.Errorf("the outcome is %d, leaving %d regions; want TooMany, and no change", outcome, len(after))
			case test.count != 0 && (outcome != OK || len(after) != test.count):
				t.Errorf("the outcome is %d, leaving %d regions", outcome, len(after))
			}
		})
	}
}

func TestLargeLayoutStaysBalancedAndReusesEveryNode(t *testing.T) {
	const size = 2000
	l, random := newLayout(size), rand.New(rand.NewPCG(1, 1))
	for range 100 {
		for _, i := range random.Perm(size) {
			r := Region{Range: pages(2*i, 2*i+1), Access: arch.Read}
			if l.vacant(r.Range) && l.replace(r.Range, &r) != OK {
				t.Fatalf("page %d was refused", 2*i)
			}
		}
		start := random.IntN(size)
		cut := 1 + random.IntN(size-start)
		l.replace(pages(2*start, 2*(start+cut)), nil)
		if left := len(regionsOf(t, l.root)); left != size-cut {
			t.Fatalf("cutting %d regions out of %d left %d", cut, size, left)
		}
	}
}

func TestPageHoldsItsPartOfTheContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 4 * arch.PageSize
		at := rapid.IntRange(0, size).Draw(t, "at")
		r := Region{Backing: randomBytes(1, rapid.IntRange(0, size-at).Draw(t, "length")), At: uintptr(at)}
		want := make([]byte, size)
		copy(want[at:], r.Backing.Bytes())
		for page := uintptr(0); page < size; page += arch.PageSize {
			if !bytes.Equal(fill(&r, page), want[page:][:arch.PageSize]) {
				t.Fatalf("the page at %#x is wrong", page)
			}
		}
	})
}
