package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestSourceIsLagomsOwnUnlessOneIsNamed(t *testing.T) {
	checkout := makeTree(t, tree{"go.mod": "module " + module})
	other := makeTree(t, tree{"go.mod": "module example.com/app"})
	cache := t.TempDir()
	t.Setenv("HOME", cache)
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Chdir(checkout)

	t.Setenv(sourceVariable, "")
	source, err := findSource()
	check(t, err)
	if _, err := os.Stat(filepath.Join(source.Dir, "boot", "main.go")); err != nil || !strings.HasPrefix(source.Dir, cache) {
		t.Errorf("inside another checkout, the source is %s: %v", source.Dir, err)
	}
	t.Setenv(sourceVariable, checkout)
	if source, err := findSource(); source.Dir != checkout {
		t.Errorf("got %s, %v; want the checkout that is named", source.Dir, err)
	}
	t.Setenv(sourceVariable, other)
	if _, err := findSource(); err == nil || !strings.Contains(err.Error(), "LAGOM_SOURCE is "+other) {
		t.Errorf("another module gave %v", err)
	}
}

func TestVersionNamesTheBuildAndAnyOtherSource(t *testing.T) {
	in := invoke(t, "version")
	in.Env = append(in.Env, sourceVariable+"=/else/where")
	in.start().finish(0)
	if want := `^lagom \S+ go1\S+ \w+/\w+ source [0-9a-f]{16}\n.*/else/where\n$`; !regexp.MustCompile(want).MatchString(in.stdout.String()) {
		t.Errorf("got %q, want %s", &in.stdout, want)
	}
}
