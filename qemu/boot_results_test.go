//go:build boot

package qemu_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootLagomTestWritesItsResults(t *testing.T) {
	// Each is a kind of sample that the profile must name.
	profiles := map[string]string{"cpuprofile": "samples", "memprofile": "alloc_space", "blockprofile": "contentions", "mutexprofile": "contentions"}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, t.TempDir()}
		read := func(name string) []byte {
			data, err := os.ReadFile(host.path(name))
			check(t, err)
			return data
		}
		args := []string{"-arch", string(arch), "./guest", "-run", "Save", "-o", host.path("binary"),
			"-outputdir", host.dir, "-coverprofile", "cover", "-trace", "trace", "-artifacts", "-v"}
		for name := range profiles {
			args = append(args, "-"+name, name)
		}
		o := lagomTest(t, args...).succeeds()
		wantMatch(t, o.stdout, `^ok .*coverage: 66.7% of statements$`)

		wantMatch(t, string(read("cover")), `\Amode: set$`, `/written.go:\S+ 1 0$`, `/written.go:\S+ 1 1$`)
		if trace := read("trace"); !bytes.HasPrefix(trace, []byte("go 1.")) || !bytes.Contains(trace, []byte("testing.tRunner")) {
			t.Errorf("the trace has %d bytes, and not the test", len(trace))
		}
		for name, kind := range profiles {
			unzipped, err := gzip.NewReader(bytes.NewReader(read(name)))
			check(t, err)
			if profile, err := io.ReadAll(unzipped); err != nil || !bytes.Contains(profile, []byte(kind)) {
				t.Errorf("-%s has no %s: %v", name, kind, err)
			}
		}
		_, artifacts, _ := strings.Cut(o.stdout, "=== ARTIFACTS TestSave "+host.dir)
		artifacts, _, _ = strings.Cut(artifacts, "\n")
		host.holds(artifacts+"/saved", "text")
	})
}

func TestBootLagomTestCoversAndShares(t *testing.T) {
	for _, flag := range []string{"-cover", "-coverpkg=./..."} {
		o := lagomTest(t, "-share", "testdata:ro", "./guest", flag).succeeds()
		wantMatch(t, o.stdout, `^ok .*coverage: 66.7% of statements`)
	}
}
