package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	embedded "github.com/lagom-os/lagom"
	"github.com/lagom-os/lagom/image"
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

// stderrOf returns what run prints on stderr.
func stderrOf(t *testing.T, run func()) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	check(t, err)
	defer file.Close()
	saved := os.Stderr
	os.Stderr = file
	defer func() { os.Stderr = saved }()
	run()
	text, err := os.ReadFile(file.Name())
	check(t, err)
	return string(text)
}

func TestAnEditedCheckoutIsNotPassedOverInSilence(t *testing.T) {
	checkout := makeTree(t, tree{"examples/app/go.mod": "module example.com/app"})
	check(t, os.CopyFS(checkout, embedded.Source))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "") // so that each build ends at once
	t.Setenv(sourceVariable, "")
	t.Chdir(filepath.Join(checkout, "examples", "app"))
	if got := stderrOf(t, warnIfStale); got != "" {
		t.Errorf("before any edit: %q", got)
	}

	check(t, os.WriteFile(filepath.Join(checkout, "boot", "main.go"), []byte("package main"), 0o666))
	goTest := invoke(t, "test", ".")
	goTest.Dir = checkout
	goTest.start().finish(1)
	for command, got := range map[string]string{
		"run and image": stderrOf(t, func() { buildFromSource(t.Context(), recipe{arch: image.AMD64}, io.Discard) }),
		"bench":         stderrOf(t, func() { new(bencher).compile(t.Context()) }),
		"test":          goTest.stderr.String(),
	} {
		if !strings.Contains(got, "whose boot/main.go differs") || !strings.Contains(got, "LAGOM_SOURCE="+quote(checkout)+"\n") {
			t.Errorf("%s said %q", command, got)
		}
	}

	t.Setenv(sourceVariable, checkout)
	if got := stderrOf(t, warnIfStale); got != "" {
		t.Errorf("with the checkout named: %q", got)
	}
	t.Setenv(sourceVariable, "")
	t.Chdir(filepath.Dir(checkout))
	if got := stderrOf(t, warnIfStale); got != "" {
		t.Errorf("outside the checkout: %q", got)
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
