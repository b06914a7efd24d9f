package lagom

import (
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// list returns the words that go list prints for packages and all that they import.
func list(t *testing.T, env []string, format string, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list", "-deps", "-f", "{{if .Module}}" + format + "{{end}}"}, args...)...)
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list printed %q: %v", output, err)
	}
	return strings.Fields(string(output))
}

func TestInstallingFetchesAllThatImagesNeed(t *testing.T) {
	fetched := list(t, nil, "{{.Module.Path}}", "./cmd/lagom")
	for _, arch := range []string{"amd64", "arm64"} {
		target := []string{"GOOS=linux", "GOARCH=" + arch, "CGO_ENABLED=0"}
		for _, path := range list(t, target, "{{if .Module.Main}}{{.ImportPath}}{{end}}", "./boot", "./shell", "./cmd/bench", "./cmd/dhcp") {
			if _, err := fs.Stat(Source, strings.TrimPrefix(path, "github.com/lagom-os/lagom/")); err != nil {
				t.Errorf("%s: add %s to Source", arch, path)
			}
		}
		for _, module := range list(t, target, "{{.Module.Path}}", "./boot", "./shell", "./cmd/bench", "./cmd/dhcp") {
			if !slices.Contains(fetched, module) {
				t.Errorf("%s: import a package of %s in source.go", arch, module)
			}
		}
	}
}
