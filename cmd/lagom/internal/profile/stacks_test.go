package profile

import (
	"slices"
	"strings"
	"testing"
)

// follow gives a tracker a story, and returns the stack of each step, outermost first.
//
// A letter is a function, and S switches stacks. A step is a function's letter
// and how its block ends: "a(" calls, "a)" returns, "a]" returns from a trap, and
// "a." jumps. "a!" is a trap in a, and "a*" resumes there and jumps.
func follow(story string) string {
	const size, resume = 0x100, 0x80
	start := func(function byte) address { return address(function) * size }
	t := newTracker(span{start('S'), start('S') + size})
	var blocks []*block
	for _, step := range strings.Fields(story) {
		b := &block{instructions: []address{start(step[0]) + 8}, exit: map[byte]exit{'(': byCall, ')': byReturn, ']': byTrapReturn}[step[1]]}
		switch step[1] {
		case '!':
			t.trapped(start(step[0]) + resume)
			continue
		case '*':
			b.instructions[0] = start(step[0]) + resume
		}
		blocks = append(blocks, b)
		t.ran(run{b, 1})
	}
	t.endStretch()
	stacks := make([]string, len(blocks))
	for s := range t.counts {
		i := slices.Index(blocks, s.block)
		for _, at := range append([]address{s.instructions[0]}, s.callers()...) {
			stacks[i] = string(rune(at/size)) + stacks[i]
		}
	}
	return strings.Join(stacks, " ")
}

func TestStacksAreFollowed(t *testing.T) {
	for _, test := range []struct{ name, story, want string }{
		{"calls nest", "a( b( c) b) a.", "a ab abc ab a"},
		{"a jump replaces the function", "a( b. c) a.", "a ab ac a"},
		{"a trap is on top of what it interrupts", "a( b. b! t( h) t] b* b) a.", "a ab abt abth abt ab ab a"},
		{"a trap comes right after a call", "a( b! t] b*", "a abt ab"},
		{"a return to a program empties the stack", "t( e. r] t( f.", "t te tr t tf"},
		{"a task's callers are learnt as it returns", "t( y( S) w( c) w) u] t.", "t ty tyS uw uwc uw u t"},
		{"the next task has not the last one's callers", "t( y( d( S) d) w) u.", "t ty tyd tydS uwd uw u"},
		{"a preempted task resumes through its trap", "a. a! t( S) x( S) t] a* a) m.", "a at atS x xS mat ma ma m"},
	} {
		if got := follow(test.story); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
