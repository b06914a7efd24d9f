package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lagom-os/lagom/internal/fault"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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
		{",", ";", "TestOne", `ERROR: cannot plant toy: p/p.go holds "," 2 times`},
		{"1", "3", "TestBroken", "ERROR: p.TestBroken fails without the fault"},
		{"1", "3", "TestMissing", "p.TestMissing did not run"},
	} {
		var table strings.Builder
		toy := fault.Fault{Name: "toy", Patch: fault.Patch{{File: "p/p.go", Right: test.right, Wrong: test.wrong}}}
		err := s.tryAll(t.Context(), []mutant{{toy, fault.Test{Dir: "p", Name: test.test}}}, &table)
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
		if got, err := judge(fault.Test{Dir: "p", Name: "TestX"}, false, output); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", output, got, err, want)
		}
	}
}
