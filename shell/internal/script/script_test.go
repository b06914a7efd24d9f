package script

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mvdan.cc/sh/v3/syntax"
)

func expandOne(t *testing.T, source string, files fs.ReadDirFS) (Expanded, error) {
	t.Helper()
	parsed, err := Parse(source)
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	e := Expander{
		Parameters: &Parameters{Vars: NewVariables([]string{"x=1  2", "HOME=/h"}), Args: []string{"s", "p q"}, Dir: "d", LastStarted: 7},
		Context:    context.Background(),
		ReadDir:    files.ReadDir,
	}
	return e.Command(parsed.Statements()[0].Cmd.(*syntax.CallExpr))
}

func TestWords(t *testing.T) {
	files := fstest.MapFS{"d/a.go": {}, "d/b c.go": {}, "d/.e.go": {}}
	for source, want := range map[string]string{
		"a b # c":                "a|b",
		`a 'b  ;' "c"d\ e ''`:    "a|b  ;|cd e|",
		`a "\"\n" \* '\' "?"`:    `a|"\n|*|\|?`,
		`a $! "x$!y$!" '$!' \$!`: "a|7|x7y7|$!|$!",
		`a $? "$?$!" '$?'`:       "a|0|07|$?",
		`A=1 B= C="x $!"* a D=2`: "A=1|B=|C=x 7*|=>|a|D=2",
		`A=b\ \\c a`:             `A=b \c|=>|a`,
		"a \\\n b\r\n":           "a|b",
		`a $x "$x" $none "$@"`:   "a|1|2|1  2|p q",
		`export y=$x`:            "export|y=1  2",
		"a *.go *.c ~/f":         "a|a.go|b c.go|*.c|/h/f",
		"a {b,c} {1..3} [":       "a|{b,c}|{1..3}|[",
	} {
		line, err := expandOne(t, source, files)
		words := line.Words
		if len(line.Env) > 0 {
			words = slices.Concat(line.Env, []string{"=>"}, words)
		}
		if got := strings.Join(words, "|"); got != want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", source, got, err, want)
		}
	}
}

// An endlessTree has the same 100 directories in each.
type endlessTree struct{ fstest.MapFS }

func (e endlessTree) ReadDir(string) ([]fs.DirEntry, error) { return e.MapFS.ReadDir(".") }

func TestPatternsOverTooManyFilesAreRefused(t *testing.T) {
	tree := endlessTree{fstest.MapFS{}}
	for i := range 100 {
		tree.MapFS[strings.Repeat("a", i+1)] = &fstest.MapFile{Mode: fs.ModeDir}
	}
	if line, err := expandOne(t, "a */*/*", tree); err == nil || !strings.Contains(err.Error(), "more than 100000 files") {
		t.Errorf("got %d words, and %v", len(line.Words), err)
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"f() { a; }":  "functions",
		"a; $(b 3>c)": "descriptors",
		"a >&-":       "descriptors",
		"a &>b":       "bash",
		"a ${b/c/d}":  "bash",
		"a 'b":        "syntax error at 1:3",
		"a &&":        "syntax error",
	} {
		if parsed, err := Parse(source); parsed != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", source, parsed, err, want)
		}
	}
}

func TestGaps(t *testing.T) {
	for source, want := range map[string]Gap{
		"a": NoGap, "a )": NoGap, `a \\`: NoGap, "a <<E\nit's\nE": NoGap,
		"a 'b": OpenQuote, `a "b`: OpenQuote,
		"a <<E": OpenDocument, "a <<'E'\nb": OpenDocument, "if a; then b <<E\nit's": OpenDocument,
		"a |": OpenCommand, `a \`: OpenCommand, "while a; do": OpenCommand, "a $(b": OpenCommand,
	} {
		if _, err := Parse(source); GapOf(err) != want {
			t.Errorf("%q: %v is gap %d, want %d", source, err, GapOf(err), want)
		}
	}
}
