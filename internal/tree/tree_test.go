package tree

import (
	"slices"
	"sort"
	"testing"

	"pgregory.net/rapid"
)

type member struct {
	key  int
	node Node[member]
}

// walk returns the members under n in order, and checks the shape on the way.
func walk(t *rapid.T, n, parent *Node[member]) []*member {
	if n == nil {
		return nil
	}
	below, above := n.heightOn(left), n.heightOn(right)
	if n.parent != parent || n.height != 1+max(below, above) || below > above+1 || above > below+1 {
		t.Fatalf("the node of %d is misshapen: height %d, over %d and %d", n.owner.key, n.height, below, above)
	}
	return slices.Concat(walk(t, n.children[left], n), []*member{n.owner}, walk(t, n.children[right], n))
}

func TestTreeMatchesASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tree Tree[member]
		var want []*member
		for _, step := range rapid.SliceOfN(rapid.IntRange(-40, 60), 100, 400).Draw(t, "steps") {
			if step >= 0 {
				m := &member{key: step}
				tree.Insert(m, &m.node, func(a, b *member) bool { return a.key < b.key })
				want = slices.Insert(want, sort.Search(len(want), func(i int) bool { return want[i].key > step }), m)
			} else if len(want) > 0 {
				i := -step % len(want)
				gone := want[i]
				tree.Remove(&gone.node)
				want = slices.Delete(want, i, i+1)
				if gone.node.Listed() {
					t.Fatal("a removed node is still listed")
				}
			}
			if !slices.Equal(walk(t, tree.root, nil), want) || tree.Empty() != (len(want) == 0) {
				t.Fatal("the members are not in order")
			}
			padded, reached := append(slices.Clip(want), nil), func(m *member) bool { return m.key >= step }
			for i, m := range want {
				if m.node.Next() != padded[i+1] {
					t.Fatalf("member %d has the wrong Next", i)
				}
			}
			if tree.First() != padded[0] || tree.Search(reached) != padded[sort.Search(len(want), func(i int) bool { return reached(want[i]) })] {
				t.Fatalf("First, or a Search for %d, found the wrong member", step)
			}
			found := tree.Find(func(m *member) int { return m.key - step })
			if slices.ContainsFunc(want, func(m *member) bool { return m.key == step }) != (found != nil) || found != nil && found.key != step {
				t.Fatalf("Find(%d) gives %v", step, found)
			}
		}
	})
}
