package parse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

// Unknown returns the error for a word that names nothing of its kind.
func Unknown(kind, word, suggestion string) error {
	return exit.Usagef("unknown %s %q; did you mean %q?", kind, word, suggestion)
}

// Nearest returns the choice that word is most likely a typo for.
func Nearest(word string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	typo := strings.ToLower(word)
	distance := func(choice string) int {
		choice = strings.ToLower(choice)
		switch {
		case strings.HasPrefix(choice, typo):
			return 0
		case slices.Equal(slices.Sorted(slices.Values([]byte(choice))), slices.Sorted(slices.Values([]byte(typo)))):
			return 1 // swapped letters are one typo, but two edits
		}
		return levenshtein.ComputeDistance(typo, choice)
	}
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
