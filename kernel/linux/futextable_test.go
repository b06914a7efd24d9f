//go:build linux

package linux

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBucketKeepsEachFutexsWaitersInOrder(t *testing.T) {
	var b futexBucket
	threads, random := make([]thread, 12), rand.New(rand.NewPCG(1, 1))
	keys := []futexKey{{1, 4}, {1, 8}, {2, 4}}
	want := map[futexKey][]*thread{}
	for step := range 2000 {
		one := &threads[random.IntN(len(threads))]
		if key := one.waiter.key; one.waiter.waiting() {
			b.remove(one, b.find(key))
			want[key] = slices.DeleteFunc(want[key], func(other *thread) bool { return other == one })
		} else {
			key = keys[random.IntN(len(keys))]
			b.add(one, key)
			want[key] = append(want[key], one)
		}
		total := 0
		for _, key := range keys {
			var got []*thread
			for next := *b.find(key); next != nil && !slices.Contains(got, next); next = next.waiter.next {
				got = append(got, next)
			}
			if total += len(got); !slices.Equal(got, want[key]) {
				t.Fatalf("step %d: the waiters for %v are %p, want %p", step, key, got, want[key])
			}
		}
		if b.waiters != total {
			t.Fatalf("step %d: it counts %d waiters, want %d", step, b.waiters, total)
		}
	}
}
