package image

import (
	"maps"
	"os"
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

func TestEditedNamesOnlyAFileThatChangesTheBuild(t *testing.T) {
	const removed = ""
	for _, test := range []struct {
		file, content string
		counts        bool
	}{
		{"kernel/task.go", "package kernel", false},
		{"kernel/task.go", "package kernel // edited", true},
		{"kernel/task.go", removed, true},
		{"go.mod", "module n", true},
		{"kernel/new.go", "package kernel", true},
		{"kernel/new_amd64.s", "RET", true},
		{"kernel/task_test.go", "package kernel", false},
		{"kernel/.#task.go", "an editor's lock", false},
		{"kernel/task.go~", removed, false},
		{"kernel/unused/new.go", "package unused", false},
		{"source.go", "package lagom", false},
	} {
		s, checkout := sampleSnapshot(), fstest.MapFS{}
		s["kernel/task.go~"] = []byte("a backup")
		for name, content := range s {
			checkout[name] = &fstest.MapFile{Data: content}
		}
		checkout[test.file] = &fstest.MapFile{Data: []byte(test.content)}
		if test.content == removed {
			delete(checkout, test.file)
		}
		want := ""
		if test.counts {
			want = test.file
		}
		if got := s.Edited(checkout); got != want {
			t.Errorf("with %q in %s: got %q, want %q", test.content, test.file, got, want)
		}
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
