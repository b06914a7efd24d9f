//go:build linux

package linux

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/rq"
)

func TestFirstClaimIsTheMostUrgentAndThenTheEarliest(t *testing.T) {
	locks := []futexKey{{1, 8}, {1, 16}, {2, 8}}
	urgencies := []rq.Urgency{{Due: 5}, {Due: 9, Priority: 1}, {Priority: 90}, {Priority: 1}, {}} // the most urgent first
	rapid.Check(t, func(t *rapid.T) {
		var set claims
		var all []*claim // oldest first
		var ticket uint64
		add := func(t *rapid.T) {
			ticket++
			c := &claim{lock: rapid.SampledFrom(locks).Draw(t, "lock"), urgency: rapid.SampledFrom(urgencies).Draw(t, "urgency"), ticket: ticket}
			set.add(c)
			all = append(all, c)
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": add, "add too": add,
			"remove": func(t *rapid.T) {
				if len(all) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(all)-1).Draw(t, "which")
				set.remove(all[i])
				all = slices.Delete(all, i, i+1)
			},
			"": func(t *rapid.T) {
				for _, lock := range locks {
					var want *claim
					for _, c := range all {
						if c.lock == lock && (want == nil || slices.Index(urgencies, c.urgency) < slices.Index(urgencies, want.urgency)) {
							want = c
						}
					}
					if got := set.first(lock); got != want {
						t.Fatalf("the first claim on %v is %+v, want %+v", lock, got, want)
					}
				}
			},
		})
	})
}

func TestClaimsStayShallow(t *testing.T) {
	var depth func(*claim) int
	depth = func(c *claim) int {
		if c == nil {
			return 0
		}
		return 1 + max(depth(c.left), depth(c.right))
	}
	var set claims
	for ticket := range uint64(1 << 15) {
		set.add(&claim{ticket: ticket})
	}
	if got := depth(set.root); got > 3*15 {
		t.Errorf("32,768 claims in order of arrival make a tree %d deep", got)
	}
}
