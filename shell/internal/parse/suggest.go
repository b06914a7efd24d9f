package parse

import (
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

// Unknown returns the error for a word that names nothing of its kind. The suggestion may be empty.
func Unknown(kind, word, suggestion string) error {
	if suggestion == "" {
		return exit.Usagef("unknown %s %q", kind, word)
	}
	return exit.Usagef("unknown %s %q; did you mean %q?", kind, word, suggestion)
}

// Nearest returns the choice that word is most likely a typo for, or "" if none is close.
func Nearest(word string, choices []string) (nearest string) {
	typo := strings.ToLower(word)
	fewest := 2 // typos, which is one too many
	if len(typo) >= longWord {
		fewest++
	}
	for _, choice := range choices {
		if n := typos(typo, strings.ToLower(choice)); n < fewest {
			nearest, fewest = choice, n
		}
	}
	return nearest
}

const (
	shortWord = 3 // letters, of which a wrong one makes another word, as cut is to cat
	longWord  = 7 // letters, among which two typos still leave the word plain
)

// typos counts the slips that would turn choice into typo.
func typos(typo, choice string) int {
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	edits := levenshtein.ComputeDistance(typo, choice)
	switch {
	case edits == 0, len(typo) >= shortWord && strings.HasPrefix(choice, typo):
		return 0
	case edits == 2 && slices.Equal(letters(typo), letters(choice)):
		return 1 // swapped letters are one typo, but two edits
	case len(typo) <= shortWord && len(choice) <= shortWord && !strings.HasPrefix(typo, choice):
		return math.MaxInt
	}
	return edits
}
