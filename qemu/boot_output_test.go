//go:build boot

package qemu_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

// The host's tests know only an earlier release's outputs, and a fake kernel's.
func TestBootOutputsReplaceTheirOwnKindOnly(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		dump, disk := filepath.Join(t.TempDir(), "run.trace"), makeImage(t, arch)
		for range 2 {
			boot(t, arch, "-trace", dump, "../examples/hello").succeeds()
		}
		remake := func(path string, flags ...string) outcome {
			return finish(t, commandIn(t, ".", nil, lagomPath, append([]string{"image", "-arch", string(arch), "-o", path}, flags...)...))
		}
		if arch == image.ARM64 {
			remake(disk, "-format", "linux").succeeds()
		}
		remake(disk).succeeds()

		wantMatch(t, remake(dump).exits(1).stderr, `is not an image`)
		wantMatch(t, boot(t, arch, "-trace", disk, "../examples/hello").exits(1).stderr, `is not a dump`)
		if kept, err := os.ReadFile(dump); !strings.HasPrefix(string(kept), "@lagom3 begin ") {
			t.Errorf("the dump is now %.40q, %v", kept, err)
		}
	})
}
