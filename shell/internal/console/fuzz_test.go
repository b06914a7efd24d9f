package console

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzKeys checks that no keys put a control character in a line, or cost the next line.
func FuzzKeys(f *testing.F) {
	f.Add("ac\x1b[Dbx\x7f\x1b[1~<\x1bOF>\r\x1b[A\x1b[1;3D\x17\x0b\x0c\x14\r\nµ;se\t\tTest\t\t\x1b[200~\xff\xc3\x1b")
	f.Fuzz(func(t *testing.T, keys string) {
		// Ctrl-C drops what is typed ahead, and Ctrl-D ends the input.
		keys = strings.NewReplacer("\x03", "", "\x04", "").Replace(keys[:min(len(keys), 1000)])
		lines, _ := edit(strings.NewReader(keys + "\r\rnext\r"))
		if !utf8.ValidString(lines) || strings.ContainsFunc(lines, func(r rune) bool { return r < ' ' && r != '\t' }) || !strings.HasSuffix(lines, "/next") {
			t.Errorf("the lines are %q", lines)
		}
	})
}
