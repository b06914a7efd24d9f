package explore

import (
	"flag"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/fault"
)

var (
	bound = flag.Int("bound", 2, "preemptions in a schedule; -1 for any number")
	only  = flag.String("scenarios", "", "a regular expression for the scenarios to explore")
)

var failure = regexp.MustCompile(`(?m)^\S+ FAILS: .*`)

func TestEveryScheduleIsSafe(t *testing.T) {
	t.Parallel()
	explorer := build(t)
	for _, memory := range []struct {
		name  string
		delay bool
	}{
		{"stores in order", false},
		{"stores delayed", true},
	} {
		t.Run(memory.name, func(t *testing.T) {
			t.Parallel()
			out, err := exec.CommandContext(t.Context(), explorer,
				"-run="+*only, "-bound="+strconv.Itoa(*bound), "-delay="+strconv.FormatBool(memory.delay)).CombinedOutput()
			t.Logf("\n%s", out)
			if err != nil || len(out) == 0 {
				t.Fatalf("the explorer ran no scenario, or did not finish: %v", err)
			}
			for _, found := range failure.FindAllString(string(out), -1) {
				t.Error(found)
			}
		})
	}
}

func TestPlantedFaultsAreFound(t *testing.T) {
	if testing.Short() {
		t.Skip("each fault takes a build of its own")
	}
	t.Parallel()
	for f, want := range fault.CaughtBy[fault.Explorer]() {
		t.Run(f.Name, func(t *testing.T) {
			t.Parallel()
			out, _ := exec.CommandContext(t.Context(), build(t, f),
				"-run=^"+want.Scenario+"$", "-bound=3", "-delay="+strconv.FormatBool(want.DelayStores)).CombinedOutput()
			t.Logf("\n%s", out)
			_, report, failed := strings.Cut(string(out), " FAILS: ")
			if !failed || !strings.Contains(report, want.Symptom) {
				t.Errorf("want a failure that says %q", want.Symptom)
			}
		})
	}
}
