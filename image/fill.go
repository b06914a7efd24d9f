package image

import (
	"bytes"
	"slices"
)

// fillDeadCode turns all text that the check did not pass into breakpoints.
// If the kernel gets there after all, by a wild pointer or because a rule
// about the runtime has stopped being true, it panics on the spot.
func (g *graph) fillDeadCode() error {
	text := g.bytes(textStart, g.textEnd)
	original := slices.Clone(text)
	g.fill(text)
	for _, f := range g.reached {
		if f.code && f.rule().treatment != dormant {
			copy(g.bytes(f.start, f.end), original[f.start-textStart:])
		}
	}

	for _, f := range g.reached {
		if f.code && !f.handwritten() && (g.first(f).kind == breakpoint) != (f.rule().treatment == dormant) {
			return g.unexpected(f.start, "the wrong first instruction")
		}
	}
	return nil
}

// fill overwrites code with breakpoints.
func (l *linked) fill(code []byte) {
	trap := []byte{amd64Breakpoint}
	if l.arch == ARM64 {
		trap = encode(uint32(arm64Breakpoint))
	}
	copy(code, bytes.Repeat(trap, len(code)/len(trap)))
}
