package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSourceIsFound(t *testing.T) {
	tree := func(module string) string {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module "+module+"\n"), 0o644))
		return dir
	}
	first, second, other := tree(module), tree(module), tree("example.com/app")
	t.Chdir(second)
	for _, test := range []struct {
		name, override string
		paths          []string
		want, failure  string
	}{
		{"the variable wins", second, []string{first}, second, ""},
		{"a wrong variable", other, []string{first}, "", "LAGOM_SOURCE is " + other},
		{"above a path", "", []string{other, first + "/build/lagom", second}, first, ""},
		{"nowhere", "", []string{"", module + "/cmd/lagom/source.go", other}, "", "set LAGOM_SOURCE"},
	} {
		source, err := chooseSource(test.override, test.paths...)
		if source.Dir != test.want || err != nil && !strings.Contains(err.Error(), test.failure) {
			t.Errorf("%s: got %q, %v", test.name, source.Dir, err)
		}
	}
}
