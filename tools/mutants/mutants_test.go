package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func TestTableFitsTheSource(t *testing.T) {
	named := map[string]bool{}
	for _, m := range mutants {
		if named[m.name] {
			t.Errorf("two mutants are named %s", m.name)
		}
		named[m.name] = true
		if _, err := m.apply(read(t, filepath.Join("../..", m.file))); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
		files, err := filepath.Glob(filepath.Join("../..", m.test.dir, "*_test.go"))
		check(t, err)
		if !slices.ContainsFunc(files, func(file string) bool { return strings.Contains(read(t, file), "func "+m.test.name+"(") }) {
			t.Errorf("%s: there is no test %v", m.name, m.test)
		}
	}
}

func TestOnlyARealFailureIsACatch(t *testing.T) {
	checkout, s := t.TempDir(), sandbox{t.TempDir()}
	check(t, os.CopyFS(checkout, fstest.MapFS{
		"go.mod": {Data: []byte("module toy\n")},
		"p/p.go": {Data: []byte("package p\nconst one, two = 1, 2\n")},
		"p/p_test.go": {Data: []byte(`package p
			import "testing"
			func TestOne(t *testing.T) { if one != 1 { t.Error("it is not 1") } }
			func TestBroken(t *testing.T) { t.Error("always") }`)},
	}))
	check(t, s.fill(checkout))
	for _, test := range []struct{ right, wrong, test, want string }{
		{"1", "3", "TestOne", "p.TestOne: it is not 1"},
		{"2", "3", "TestOne", "SURVIVED p.TestOne"},
		{"1", "(", "TestOne", "ERROR: it does not build"},
		{",", ";", "TestOne", `ERROR: p/p.go holds "," 2 times`},
		{"1", "3", "TestBroken", "ERROR: p.TestBroken fails without the fault"},
		{"1", "3", "TestMissing", "p.TestMissing did not run"},
	} {
		var table strings.Builder
		err := s.tryAll(t.Context(), []mutant{{"toy", "p/p.go", test.right, test.wrong, host("p", test.test)}}, &table)
		if caught := strings.HasPrefix(test.want, "p.TestOne"); !strings.Contains(table.String(), test.want) || caught != (err == nil) {
			t.Errorf("want %q, got the error %v and\n%s", test.want, err, &table)
		}
	}
}

func TestMachineMustHaveRunTheTest(t *testing.T) {
	for output, want := range map[string]string{
		"=== RUN   TestX\nkernel panic: page fault at 0x0\non cpu0":            "kernel panic: page fault at 0x0",
		"=== RUN   TestX\nlagom: timed out after 20s; the log ends:":           "timed out after 20s",
		"lagom: go build ./boot for arm64: exit status 1\nkernel/wait.go:1:1:": "",
		"lagom: QEMU is missing": "",
		"    explore_test.go:20: building the explorer: exit\n--- FAIL: TestX ": "",
	} {
		if got, err := judge(host("p", "TestX"), false, output); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", output, got, err, want)
		}
	}
}
