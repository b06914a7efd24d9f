package list

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type member struct{ link Link[member] }

// checkList compares every way of reading l with want.
func checkList(t *rapid.T, l *List[member], want []*member) {
	var byNext []*member
	for m := l.First(); m != nil; m = m.link.Next() {
		byNext = append(byNext, m)
	}
	if all := slices.Collect(l.All()); l.Len() != len(want) || !slices.Equal(all, want) || !slices.Equal(byNext, want) {
		t.Fatalf("Len is %d, All gives %v and Next %v; want %v", l.Len(), all, byNext, want)
	}
}

func TestListMatchesASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l List[member]
		var members [8]member
		var want []*member
		choose := func(t *rapid.T) *member { return &members[rapid.IntRange(0, len(members)-1).Draw(t, "member")] }
		forget := func(m *member) { want = slices.DeleteFunc(want, func(other *member) bool { return other == m }) }
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				if m := choose(t); !m.link.Listed() {
					l.Append(m, &m.link)
					want = append(want, m)
				}
			},
			"prepend": func(t *rapid.T) {
				if m := choose(t); !m.link.Listed() {
					l.Prepend(m, &m.link)
					want = slices.Insert(want, 0, m)
				}
			},
			"insert": func(t *rapid.T) {
				if m, next := choose(t), choose(t); !m.link.Listed() && next.link.Listed() {
					l.InsertBefore(&next.link, m, &m.link)
					want = slices.Insert(want, slices.Index(want, next), m)
				}
			},
			"remove": func(t *rapid.T) {
				m := choose(t)
				if got, listed := l.Remove(&m.link), slices.Contains(want, m); got != listed || m.link.Listed() {
					t.Fatalf("Remove = %v, want %v; still listed: %v", got, listed, m.link.Listed())
				}
				forget(m)
			},
			"remove in a loop": func(t *rapid.T) {
				victim, before := choose(t), slices.Clone(want)
				var seen []*member
				for m := range l.All() {
					if seen = append(seen, m); m == victim {
						l.Remove(&m.link)
					}
				}
				if !slices.Equal(seen, before) {
					t.Fatalf("the loop saw %v, want %v", seen, before)
				}
				forget(victim)
			},
			"": func(t *rapid.T) { checkList(t, &l, want) },
		})
	})
}

func TestLoopMayStopEarly(t *testing.T) {
	var l List[member]
	var first, second member
	l.Append(&first, &first.link)
	l.Append(&second, &second.link)
	for m := range l.All() {
		if m != &first {
			t.Error("the loop did not begin with the oldest")
		}
		break
	}
}
