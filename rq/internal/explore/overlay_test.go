package explore

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/fault"
)

const (
	module   = "github.com/lagom-os/lagom/"
	standIn  = ` "` + module + `rq/internal/explore/machine"`
	scenario = "rq/internal/explore/testdata/kernel/"
)

var rewrite = strings.NewReplacer(
	`"sync/atomic"`, "atomic"+standIn,
	`"`+module+`arch"`, "arch"+standIn,
	`"`+module+`kernel/mem"`, "mem"+standIn,
	"package kernel\n", "package main\n",
	"package mem\n", "package main\n",
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// build returns the path of an explorer, with the given faults planted.
func build(t *testing.T, faults ...fault.Fault) string {
	root, dir := must(filepath.Abs("../../..")), t.TempDir()
	places := map[string]string{ // where each source appears
		"kernel/wait.go":                            scenario + "wait.go",
		"kernel/dispatch.go":                        scenario + "dispatch.go",
		"kernel/waitqueue.go":                       scenario + "waitqueue.go",
		"kernel/turnstile.go":                       scenario + "turnstile.go",
		"kernel/doorbell.go":                        scenario + "doorbell.go",
		"kernel/mutex.go":                           scenario + "mutex.go",
		"kernel/preemptible.go":                     scenario + "preemptible.go",
		"kernel/mem/mmu.go":                         scenario + "mmu.go",
		"rq/export_test.go":                         "rq/export.go",
		"rq/internal/explore/testdata/rq/inside.go": "rq/inside.go",
	}
	for _, path := range must(filepath.Glob("../../*.go")) {
		if name := "rq/" + filepath.Base(path); !strings.HasSuffix(name, "_test.go") {
			places[name] = name
		}
	}
	// The test's cached result then depends on the files that only go build reads.
	for _, path := range append(must(filepath.Glob("*/*/*.go")), append(must(filepath.Glob("*/*.go")), must(filepath.Glob("../../../eevdf/*.go"))...)...) {
		must(os.Stat(path))
	}

	planted, err := fault.Plant(root, faults...)
	if err != nil {
		t.Fatal(err)
	}
	for source := range planted {
		if places[source] == "" {
			t.Fatalf("the explorer does not build %s", source)
		}
	}
	replace := map[string]string{}
	for source, place := range places {
		text := cmp.Or(planted[source], string(must(os.ReadFile(filepath.Join(root, source)))))
		replace[filepath.Join(root, place)] = write(t, dir, strings.ReplaceAll(source, "/", "_")+".txt", []byte(rewrite.Replace(text)))
	}
	overlay := write(t, dir, "overlay.json", must(json.Marshal(struct{ Replace map[string]string }{replace})))
	explorer := filepath.Join(dir, "explorer")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", explorer, "./testdata/kernel").CombinedOutput(); err != nil {
		t.Fatalf("building the explorer: %v\n%s", err, out)
	}
	return explorer
}

func write(t *testing.T, dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
