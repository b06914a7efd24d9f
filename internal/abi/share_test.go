package abi

import (
	"slices"
	"testing"
)

func TestSharesAreReadAsTheyWerePacked(t *testing.T) {
	for _, want := range [][]Share{nil, {{"/a", false}, {"/a/b c,\n\xff", true}, {"/w", false}}} {
		var got []Share
		for s, rest, ok := PackShares(want).Cut(); ok; s, rest, ok = rest.Cut() {
			got = append(got, s)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
