package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBenchRefusesBeforeItBoots(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
		return filepath.Join(dir, name)
	}
	arm64 := file("Image", strings.Repeat(" ", 0x38)+"ARM\x64 Linux version 6")
	newer := file("newer.json", `{"version":99}`)
	for _, test := range []struct {
		args   []string
		status int
		reason string
	}{
		{[]string{"switch"}, statusUsage, "use -run switch"},
		{[]string{"-run", "nothing"}, statusUsage, "no row matches; there are start, "},
		{[]string{"-run", "("}, statusUsage, "missing closing )"},
		{[]string{"-count", "0"}, statusUsage, "at least 1"},
		{[]string{"-json", "-benchstat"}, statusUsage, "does not go with"},
		{[]string{"-profile", "p", "-linux", arm64}, statusUsage, "-linux does not go with -profile"},
		{[]string{"-profile", "p", "-run", "wakeup"}, statusUsage, "only these rows can be profiled: start, switch/lone"},
		{[]string{"-svg", "s", "-run", "switch"}, statusUsage, "needs one of the rows"},
		{[]string{"-svg", filepath.Join(dir, "absent", "s")}, statusFailed, "no such file"},
		{[]string{"-linux", arm64, "-arch", "amd64"}, statusFailed, "it is a kernel for arm64, and -arch is amd64"},
		{[]string{"-linux", newer}, statusFailed, "it is not a Linux kernel"},
		{[]string{"-linux", dir}, statusFailed, "is a directory"},
		{[]string{"-read", newer}, statusFailed, "version 99"},
	} {
		invoke(t, append([]string{"bench"}, test.args...)...).refuses(test.status, test.reason)
	}
}

func TestBenchPresentsSavedResults(t *testing.T) {
	picture := filepath.Join(t.TempDir(), "latency.svg")
	saved := absolute("internal/bench/testdata/version1.json")
	for flag, want := range map[string]string{"-json=false": "\nswitch/lone ", "-json": `{"version":1,`, "-benchstat": "\nBenchmarkSwitch/lone 1 "} {
		in := invoke(t, "bench", "-read", saved, "-svg", picture, flag)
		in.start().finish(0)
		if !strings.Contains(in.stdout.String(), want) {
			t.Errorf("%s: got %.200q, want %q", flag, &in.stdout, want)
		}
	}
	if drawn, err := os.ReadFile(picture); !strings.HasPrefix(string(drawn), "<svg") {
		t.Errorf("the picture is %.20q, %v", drawn, err)
	}
}
