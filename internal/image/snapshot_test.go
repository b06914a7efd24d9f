package image

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

func sampleSnapshot() Snapshot {
	return Snapshot{"go.mod": []byte("module m"), "kernel/task.go": []byte("package kernel")}
}

func TestSnapshotLeavesTestsOut(t *testing.T) {
	s, err := ReadSnapshot(fstest.MapFS{"a/a.go": {}, "a/a.s": {}, "a/a_test.go": {}, "a/testdata/b.go": {}})
	if got := slices.Sorted(maps.Keys(s)); err != nil || !slices.Equal(got, []string{"a/a.go", "a/a.s"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDifferentSnapshotsHaveDifferentHashes(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range []Snapshot{{}, {"a": nil}, {"b": nil}, {"a": []byte("b")}, {"ab": nil}, {"a": nil, "b": nil}} {
		if seen[s.Hash()] {
			t.Errorf("%q has the hash of another", s)
		}
		seen[s.Hash()] = true
	}
}

func TestUnpackMendsItsCopy(t *testing.T) {
	privateUserCache(t)
	for name, damage := range map[string]func(file string) error{
		"removed": os.Remove,
		"added":   func(file string) error { return os.WriteFile(file+".s", nil, 0o666) },
		"edited": func(file string) error {
			must(t, os.Chmod(file, 0o666))
			return os.WriteFile(file, []byte("package edited"), 0o666)
		},
	} {
		dir, err := sampleSnapshot().Unpack()
		must(t, err)
		must(t, damage(filepath.Join(dir, "kernel", "task.go")))
		dir, err = sampleSnapshot().Unpack()
		must(t, err)
		if found, err := ReadSnapshot(os.DirFS(dir)); err != nil || found.Hash() != sampleSnapshot().Hash() {
			t.Errorf("after a file was %s: got %q, %v", name, found, err)
		}
	}
}

func TestConcurrentUnpacksAllSucceed(t *testing.T) {
	privateUserCache(t)
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if dir, err := sampleSnapshot().Unpack(); err != nil || !sampleSnapshot().isIn(dir) {
				t.Errorf("got %s, %v", dir, err)
			}
		})
	}
	all.Wait()
}

func TestOnlyUnusedCopiesAreRemoved(t *testing.T) {
	privateUserCache(t)
	unpack := func(name string) string {
		dir, err := Snapshot{name: nil}.Unpack()
		must(t, err)
		return dir
	}
	unused, used := unpack("unused"), unpack("used")
	for _, dir := range []string{unused, used} {
		must(t, os.Chtimes(dir, time.Time{}, time.Now().AddDate(0, -1, 0)))
	}
	unpack("used")
	unpack("new")
	for dir, want := range map[string]bool{unused: false, used: true} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %t", dir, err, want)
		}
	}
}
