package rq

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
)

// checkHeap checks the order, links and ranks under task, and returns its size.
func checkHeap(t *rapid.T, task, parent *Task) int {
	if task == nil {
		return 0
	}
	e := &task.heap
	switch {
	case e.parent != parent:
		t.Fatalf("the task due at %d has the wrong parent", e.key)
	case parent != nil && e.key < parent.heap.key:
		t.Fatalf("the task due at %d is under one due at %d", e.key, parent.heap.key)
	case rankOf(e.left) < rankOf(e.right) || e.rank != rankOf(e.right)+1:
		t.Fatalf("rank %d is over ranks %d and %d", e.rank, rankOf(e.left), rankOf(e.right))
	}
	return 1 + checkHeap(t, e.left, task) + checkHeap(t, e.right, task)
}

func TestHeapMatchesASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s taskHeap
		var sorted, spare []*Task
		insert := func(t *rapid.T) {
			task := new(Task)
			if len(spare) > 0 { // one with stale links
				task, spare = spare[0], spare[1:]
			}
			s.insert(task, abi.Time(rapid.IntRange(0, 50).Draw(t, "due")))
			sorted = append(sorted, task)
			slices.SortFunc(sorted, func(a, b *Task) int { return cmp.Compare(a.heap.key, b.heap.key) })
		}
		remove := func(t *rapid.T, choose func() int) {
			if len(sorted) == 0 {
				t.Skip("empty")
			}
			i := choose()
			s.remove(sorted[i])
			if sorted[i].heap.queued() {
				t.Fatal("a removed task is still queued")
			}
			spare = append(spare, sorted[i])
			sorted = slices.Delete(sorted, i, i+1)
		}
		for range rapid.IntRange(0, 100).Draw(t, "size") {
			insert(t)
		}
		t.Repeat(map[string]func(*rapid.T){
			"insert":       insert,
			"remove first": func(t *rapid.T) { remove(t, func() int { return slices.Index(sorted, s.first) }) },
			"remove any":   func(t *rapid.T) { remove(t, func() int { return rapid.IntRange(0, len(sorted)-1).Draw(t, "i") }) },
			"": func(t *rapid.T) {
				first := abi.Never
				if len(sorted) > 0 {
					first = sorted[0].heap.key
				}
				if size := checkHeap(t, s.first, nil); size != len(sorted) || s.len != size || s.firstKey() != first {
					t.Fatalf("%d in the heap, len %d, first due at %d; want %d and %d", size, s.len, s.firstKey(), len(sorted), first)
				}
			},
		})
	})
}
