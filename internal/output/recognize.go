package output

import (
	"io"
	"regexp"
)

// Beginning returns a Kind.Recognize for files whose first few thousand bytes begin with a pattern.
func Beginning(pattern string) func(*io.SectionReader) bool {
	start := regexp.MustCompile(`\A(?:` + pattern + `)`)
	return func(file *io.SectionReader) bool {
		head, err := io.ReadAll(io.LimitReader(file, 4096))
		return err == nil && start.Match(head)
	}
}
