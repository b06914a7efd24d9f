package fault

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

func TestEveryFaultFitsTheSource(t *testing.T) {
	named := map[string]bool{}
	for _, f := range catalogue {
		if named[f.Name] {
			t.Errorf("two faults are named %s", f.Name)
		}
		named[f.Name] = true
		if _, isControl := f.Catcher.(SelfTest); isControl != strings.HasPrefix(f.Name, controlPrefix) {
			t.Errorf("%s: the names of controls, and no others, begin with %s", f.Name, controlPrefix)
		}
		files, err := Plant(root, f)
		if err != nil {
			t.Error(err)
		}
		for file, text := range files {
			if filepath.Ext(file) != ".go" {
				continue
			}
			if _, err := parser.ParseFile(token.NewFileSet(), file, text, parser.SkipObjectResolution); err != nil {
				t.Errorf("%s: %v", f.Name, err)
			}
		}
	}
}

func TestEveryMutantsTestExists(t *testing.T) {
	for f, test := range CaughtBy[Test]() {
		files, _ := filepath.Glob(filepath.Join(root, test.Dir, "*_test.go"))
		declares := func(file string) bool {
			text, _ := os.ReadFile(file)
			return strings.Contains(string(text), "func "+test.Name+"(")
		}
		if !slices.ContainsFunc(files, declares) {
			t.Errorf("%s: there is no test %v", f.Name, test)
		}
	}
}

func TestTagsNameControls(t *testing.T) {
	for tags, want := range map[string]string{
		"":                                     "",
		"checks overrun-forgiven":              "",
		"drills control_noipi control_noipi":   "control_noipi",
		"control_zerolag control_noipi checks": "control_noipi control_zerolag",
	} {
		found, err := Controls(strings.Fields(tags))
		var names []string
		for _, f := range found {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); got != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", tags, got, err, want)
		}
	}
}
