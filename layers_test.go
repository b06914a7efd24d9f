package lagom

import (
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the top down, as docs/contributing/architecture.md draws them.
// A package belongs to the longest of these that holds it.
var layers = []string{
	"cmd", "tools", "examples", "qemu", "image", "shell", "sched",
	"boot", "selftest",
	"kernel/linux", "kernel/diag", "kernel/goruntime", "kernel/proc", "kernel/net", "kernel/vfs", "kernel/vm", "kernel/dev", "kernel", "kernel/mem",
	"arch", "rq", "eevdf", "internal",
}

const modulePrefix = "github.com/lagom-os/lagom/"

// layerOf returns a package's index in layers, or -1.
func layerOf(pkg string) int {
	found := -1
	for i, folder := range layers {
		// A new folder in kernel is a new layer, and must be given its place.
		holds := pkg == folder || folder != "kernel" && strings.HasPrefix(pkg, folder+"/")
		if holds && (found < 0 || len(folder) > len(layers[found])) {
			found = i
		}
	}
	return found
}

// inKernel reports whether a package runs in the kernel alone.
func inKernel(pkg string) bool {
	layer := layerOf(pkg)
	return layer >= slices.Index(layers, "boot") && layer < slices.Index(layers, "internal")
}

func TestImportsPointDown(t *testing.T) {
	const pairs = `{{if .Module.Main}}{{range .Imports}}{{$.ImportPath}},{{.}} {{end}}{{end}}`
	for _, arch := range []string{"amd64", "arm64"} {
		for _, pair := range list(t, []string{"GOOS=linux", "GOARCH=" + arch}, pairs, "-tags=checks,drills", "./...") {
			importer, imported, _ := strings.Cut(pair, ",")
			from, fromOurs := strings.CutPrefix(importer, modulePrefix)
			to, toOurs := strings.CutPrefix(imported, modulePrefix)
			switch {
			case !fromOurs:
			case layerOf(from) < 0:
				t.Errorf("%s: %s is in none of the layers", arch, from)
			case !toOurs:
			case layerOf(to) < layerOf(from):
				t.Errorf("%s: %s imports %s, which is above it", arch, from, to)
			case inKernel(to) && !inKernel(from):
				t.Errorf("%s: %s imports %s, but only internal is shared with the kernel", arch, from, to)
			}
		}
	}
}
