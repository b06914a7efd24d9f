package checks

import (
	"strings"
	"testing"
)

func TestOrderFindsCycles(t *testing.T) {
	// A path is locks taken one under another. In "1a", line 1 takes lock a.
	for _, c := range []struct {
		name, paths string
		cycle       bool
	}{
		{"one order from many lines", "1a 2b 3c, 4a 5c, 6b 3c", false},
		{"two locks both ways", "1a 2b, 3b 4a", true},
		{"three in a ring", "1a 2b, 3b 4c, 5c 6a", true},
		{"a lock under itself", "1a 2a", true},
		{"two of one class", "1a, 1b, 2a 3b", true},
		{"both ways by different locks of a class", "1a 2p, 2q, 3q 4a", true},
		{"classes that prove to be one", "1a 2p, 3q 4a, 2q", true},
		{"classes that prove to be one, the other way", "1a 2p, 3q 4a, 3p", true},
		{"classes that merge in order", "1a 2p, 1a 3q 4z, 2q, 1a 4z", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var o Order
			var classOf [128]Class
			acyclic := true
			for path := range strings.SplitSeq(c.paths, ",") {
				var held *Class
				for _, step := range strings.Fields(path) {
					line, lock := &classOf[step[0]], &classOf[step[1]]
					acyclic = acyclic && (o.Same(*line, *lock) || o.Identify(line, lock))
					acyclic = acyclic && (held == nil || o.Knows(*held, *lock) || o.Nest(*held, *lock))
					held = lock
				}
			}
			if acyclic == c.cycle {
				t.Errorf("found a cycle: %v, want %v", !acyclic, c.cycle)
			}
		})
	}
}
