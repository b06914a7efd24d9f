package lagom

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	fenced   = regexp.MustCompile("(?ms)^```.*?^```")
	code     = regexp.MustCompile("`[^`\n]*`|(?m)^    .*")
	link     = regexp.MustCompile(`\]\(([^):]*)\)`) // one with a colon leaves the repository
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	unlinked = regexp.MustCompile(`[^\pL\pN _-]`) // what GitHub drops from a heading's anchor
)

// readPage returns a page without its fenced blocks.
func readPage(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return fenced.ReplaceAllString(string(text), "")
}

func hasAnchor(page, anchor string) bool {
	for _, h := range heading.FindAllStringSubmatch(page, -1) {
		if anchor == strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") {
			return true
		}
	}
	return false
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := []string{"README.md", "CHANGELOG.md"}
	err := fs.WalkDir(os.DirFS("."), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pages {
		prose := code.ReplaceAllString(readPage(t, name), "")
		for _, l := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor, _ := strings.Cut(l[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, l[1])
			} else if anchor != "" && !hasAnchor(readPage(t, target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, l[1])
			}
		}
	}
}
