package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// redirected returns results for a test binary's arguments, with the arguments and the mounts that it then has.
func redirected(t *testing.T, line string, shared ...shareFlag) (*results, testArgs, *mounts) {
	t.Setenv("TMPDIR", makeTree(t, nil))
	r, m := new(results), new(mounts)
	for _, s := range shared {
		check(t, m.add(s))
	}
	args, err := r.redirect(strings.Fields(line), m)
	check(t, err)
	return r, args, m
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, want %q: %v", path, got, want, err)
	}
}

func TestResultsReachTheirPlacesThroughOneScratchFolder(t *testing.T) {
	root := makeTree(t, tree{"out/cpu": "old", "out/block": "old", "out/_artifacts/earlier": "old", "cover/" + coverageIndex: "{}"})
	t.Chdir(root)
	r, args, m := redirected(t, "-test.outputdir=out -test.cpuprofile cpu -test.blockprofile=block -test.trace="+root+"/trace "+
		"-test.coverprofile=c -test.gocoverdir=cover -test.artifacts -- -test.memprofile=own")
	if len(m.shares) != 1 || m.shares[0].folder != r.scratch || args[len(args)-1] != "-test.memprofile=own" {
		t.Fatalf("got %v and %q, want only the scratch folder shared", m.shares, args)
	}
	// What the test does. It dies before it writes the block profile.
	for _, flag := range []string{"cpuprofile", "trace", "coverprofile"} {
		check(t, os.WriteFile(args.value(flag), []byte(flag), 0o666))
	}
	check(t, os.WriteFile(args.value("gocoverdir")+"/counters", []byte("counters"), 0o666))
	artifacts := m.resolve(filepath.Join(root, args.value("outputdir"), artifactsDir))
	check(t, os.MkdirAll(artifacts+"/TestA", 0o777))
	check(t, os.WriteFile(artifacts+"/TestA/\xff", []byte("artifact"), 0o666))
	check(t, os.Symlink("TestA/\xff", artifacts+"/latest"))
	wantFile(t, "out/cpu", "old")

	check(t, r.deliver())
	for path, want := range map[string]string{
		"out/cpu": "cpuprofile", "trace": "trace", "c": "coverprofile", "cover/counters": "counters", "out/block": "old",
		"out/_artifacts/latest": "artifact", "out/_artifacts/earlier": "old",
	} {
		wantFile(t, path, want)
	}
	if _, err := os.Stat(r.scratch); err == nil {
		t.Error("the scratch folder is left behind")
	}
}

func TestArtifactsInASharedFolder(t *testing.T) {
	root := makeTree(t, nil)
	for readOnly, redirects := range map[bool]bool{false: false, true: true} {
		r, args, _ := redirected(t, "-test.artifacts=true -test.outputdir="+root, shareFlag{root, readOnly})
		if got := args.value("outputdir"); (got == r.scratch) != redirects {
			t.Errorf("read-only %v: -outputdir is %s", readOnly, got)
		}
	}
}

func TestResultThatIsALinkIsNotFollowed(t *testing.T) {
	root := makeTree(t, tree{"private": "the host's"})
	r, args, _ := redirected(t, "-test.trace="+root+"/trace")
	check(t, os.Symlink(root+"/private", args.value("trace")))
	if err := r.deliver(); err == nil || !strings.Contains(err.Error(), "not left a regular file") {
		t.Errorf("got %v", err)
	}
	wantFile(t, root+"/trace", "")
}

func TestResultThatCannotBeDeliveredIsKept(t *testing.T) {
	root := makeTree(t, tree{"out/f": ""})
	r, args, _ := redirected(t, "-test.trace="+root+"/out/trace")
	check(t, os.WriteFile(args.value("trace"), []byte("events"), 0o666))
	check(t, os.RemoveAll(root+"/out"))
	if err := r.deliver(); err == nil || !strings.Contains(err.Error(), "still in "+r.scratch) {
		t.Errorf("got %v", err)
	}
	wantFile(t, args.value("trace"), "events")
}
