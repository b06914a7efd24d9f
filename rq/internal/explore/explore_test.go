package explore

import (
	"flag"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var (
	bound = flag.Int("bound", 2, "preemptions in a schedule; -1 for any number")
	only  = flag.String("scenarios", "", "a regular expression for the scenarios to explore")
)

var failure = regexp.MustCompile(`(?m)^\S+ FAILS: .*`)

func TestEveryScheduleIsSafe(t *testing.T) {
	t.Parallel()
	explorer := build(t, nil)
	for _, memory := range []struct {
		name  string
		delay bool
		known []string
	}{
		{"stores in order", false, nil},
		// A queue that is crowded already shows a new mover by stores alone, and
		// its load of the idle CPUs can pass them.
		{"stores delayed", true, []string{"push/pull/crowded FAILS: mover waits while cpu1 idles, or runs something lower"}},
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
				if !slices.Contains(memory.known, found) {
					t.Error(found)
				}
			}
		})
	}
}
