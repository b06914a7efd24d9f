//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/lagom-os/lagom/image"
)

var arches = []image.Arch{image.AMD64, image.ARM64}

var cpus = flag.String("cpus", "2", "of each machine")

// TestConformance runs one machine at a time, since many of the tests measure time.
func TestConformance(t *testing.T) {
	lagom := filepath.Join(t.TempDir(), "lagom")
	if output, err := exec.Command("go", "build", "-o", lagom, "../../cmd/lagom").CombinedOutput(); err != nil {
		t.Fatalf("building lagom: %v\n%s", err, output)
	}
	var results []result
	for _, arch := range arches {
		t.Run(string(arch), func(t *testing.T) {
			ran, passed := 0, 0
			for _, s := range suites {
				if testing.Short() && !s.quick {
					continue
				}
				t.Run(s.path, func(t *testing.T) {
					r := s.judge(t, lagom, arch)
					results = append(results, r)
					ran, passed = ran+1, passed+r.passed
				})
			}
			if ran == len(suites) && passed < leastPasses {
				t.Errorf("%d tests and examples pass, want at least %d", passed, leastPasses)
			}
		})
	}
	printTable(results)
}

// A result counts a suite's top-level tests and examples.
type result struct {
	arch           image.Arch
	path           string
	passed, failed int
	declined       int // skipped themselves, as many do with -short
	elapsed        time.Duration
}

// An event is a line of go test -json.
type event struct {
	Action, Test, Output string
	Elapsed              float64 // in seconds
}

// judge runs a suite, and fails t with the output of whatever does not pass.
func (s suite) judge(t *testing.T, lagom string, arch image.Arch) result {
	// With one package there is one machine, so -p only speeds up the build.
	cmd := exec.CommandContext(t.Context(), lagom, slices.Concat([]string{"test", "-arch", string(arch), "-cpus", *cpus}, s.flags,
		[]string{s.path, fmt.Sprint("-p=", runtime.NumCPU()), "-short", "-json", "-vet=off", "-timeout=10m", "-run=" + s.run})...)
	cmd.Stderr = t.Output()
	stdout, runErr := cmd.Output()

	r := result{arch: arch, path: s.path}
	unexcused := map[string]string{} // the output of each test that has not passed, and the package's own
	for line := range bytes.Lines(stdout) {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatalf("lagom test printed %q: %v", line, err)
		}
		test, _, isSubtest := strings.Cut(e.Test, "/")
		unexcused[test] += e.Output
		switch {
		case isSubtest:
		case test == "":
			r.elapsed = time.Duration(e.Elapsed * float64(time.Second))
		case e.Action == "pass":
			r.passed++
			delete(unexcused, test)
		case e.Action == "skip":
			r.declined++
			delete(unexcused, test)
		}
	}
	own := unexcused[""]
	delete(unexcused, "")
	r.failed = len(unexcused)
	for test, output := range unexcused {
		t.Errorf("%s does not pass:\n%s", test, output)
	}
	if runErr != nil || r.passed == 0 {
		t.Errorf("%q: %v, with %d passes\n%s", cmd.Args[1:], runErr, r.passed, own)
	}
	return r
}

func printTable(results []result) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(r result) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%.1fs\n", r.arch, r.path, r.passed, r.failed, r.declined, r.elapsed.Seconds())
	}
	fmt.Fprintln(table, "ARCH\tPACKAGE\tPASSED\tFAILED\tSELF-SKIPPED\tTIME")
	for _, arch := range arches {
		total := result{arch: arch, path: "total"}
		for _, r := range results {
			if r.arch == arch {
				row(r)
				total.passed += r.passed
				total.failed += r.failed
				total.declined += r.declined
				total.elapsed += r.elapsed
			}
		}
		row(total)
	}
	table.Flush()
}
