//go:build boot

package qemu_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/lagom-os/lagom/image"
)

type counts = map[image.Arch]float64

// countedRows has those of recordedCounts.
const countedRows = "^(switch|pipe|net|file|decide)/|^(timer|http)/count|loop/nice0/p50"

// recordedCounts are instructions for each operation, as "lagom bench -count 1 -run countedRows" prints them.
var recordedCounts = map[string]counts{
	"switch/lone":     {image.AMD64: 169, image.ARM64: 167},
	"switch/pair":     {image.AMD64: 742, image.ARM64: 761},
	"switch/futex":    {image.AMD64: 3278, image.ARM64: 3382},
	"switch/raw":      {image.AMD64: 202, image.ARM64: 206},
	"switch/programs": {image.AMD64: 793, image.ARM64: 829},
	"pipe/trip":       {image.AMD64: 9897, image.ARM64: 10079},
	"net/tcp":         {image.AMD64: 13410, image.ARM64: 13799},
	"net/udp":         {image.AMD64: 13672, image.ARM64: 13938},
	"net/connect":     {image.AMD64: 79855, image.ARM64: 80881},
	"net/http":        {image.AMD64: 108434, image.ARM64: 108255},
	"net/bulk":        {image.AMD64: 768, image.ARM64: 715},
	"net/crowd":       {image.AMD64: 14020, image.ARM64: 14340},
	"http/count":      {image.AMD64: 52500, image.ARM64: 52000},
	"loop/nice0/p50":  {image.AMD64: 47000, image.ARM64: 47700},
	"file/cycle":      {image.AMD64: 36913, image.ARM64: 36526},
	"timer/count":     {image.AMD64: 1235, image.ARM64: 1328},
	"decide/few":      {image.AMD64: 937, image.ARM64: 935},
	"decide/many":     {image.AMD64: 2130, image.ARM64: 2050},
	"decide/sleepers": {image.AMD64: 933, image.ARM64: 935},
}

func lagomBench(t *testing.T, arch image.Arch, args ...string) outcome {
	t.Helper()
	args = append([]string{"bench", "-arch", string(arch), "-accel", "tcg"}, args...)
	return finish(t, exec.CommandContext(t.Context(), lagomPath, args...)).succeeds()
}

// benchFigures measures the rows that match a pattern, once.
func benchFigures(t *testing.T, arch image.Arch, pattern string) (figure func(row string) float64) {
	var results struct {
		Lagom struct{ Rows map[string][]float64 }
	}
	check(t, json.Unmarshal([]byte(lagomBench(t, arch, "-count", "1", "-json", "-run", pattern).stdout), &results))
	return func(row string) float64 {
		if len(results.Lagom.Rows[row]) != 1 {
			t.Fatalf("%s has the figures %v, want one", row, results.Lagom.Rows[row])
		}
		return results.Lagom.Rows[row][0]
	}
}

func TestBootBench(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		figure := benchFigures(t, arch, countedRows+"|memory/|loop/nice0/p99")
		t.Run("counts have not grown", func(t *testing.T) {
			for row, recorded := range recordedCounts {
				if got := figure(row); got > 1.1*recorded[arch] {
					t.Errorf("%s takes %.0f instructions, over 10%% more than the %.0f on record", row, got, recorded[arch])
				}
			}
		})
		t.Run("targets hold", func(t *testing.T) {
			const linuxTail = 15e6 // ns: a little under Linux's best run, on either architecture
			for row, most := range map[string]float64{"decide/many/ratio": 4, "decide/sleepers/ratio": 1.1, "memory/task": 32 << 10, "loop/nice0/p99": linuxTail / 3} {
				if got := figure(row); got <= 0 || got > most {
					t.Errorf("%s is %.2f, want at most %v", row, got, most)
				}
			}
		})
		t.Run("the profile agrees", func(t *testing.T) { checkProfile(t, arch, figure("switch/pair")) })
	})
}

// checkProfile profiles a thousand yields between two threads, which have traps and switches in them.
func checkProfile(t *testing.T, arch image.Arch, counted float64) {
	path := filepath.Join(t.TempDir(), "kernel.pprof")
	var yields, summed, clocked float64
	_, err := fmt.Sscanf(lagomBench(t, arch, "-profile", path, "-run", "switch/pair").stdout,
		"switch/pair: %f × %f instructions in the kernel, of %f by the clock", &yields, &summed, &clocked)
	check(t, err)
	data, err := os.ReadFile(path)
	check(t, err)
	p, err := profile.ParseData(data)
	check(t, err)

	var kernel, inYield, inlined float64
	for _, s := range p.Sample {
		each := float64(s.Value[0]) / yields
		kernel += each
		if len(s.Location[0].Line) > 1 {
			inlined += each
		}
		if stackHas(t, s, "schedYield") {
			inYield += each
		}
	}
	const guestLoop = 15 // the most instructions that the program adds to a yield
	if math.Abs(kernel-summed) > 0.1 || kernel > clocked || kernel < clocked-guestLoop || math.Abs(clocked/counted-1) > 0.05 {
		t.Errorf("a yield is %.1f instructions in the file, %.1f in the summary, %.1f by the clock and %.1f unprofiled", kernel, summed, clocked, counted)
	}
	if inYield < kernel/4 || inlined == 0 {
		t.Errorf("of %.1f instructions, %.1f are under the system call's function and %.1f are inlined", kernel, inYield, inlined)
	}
}

// stackHas reports whether a function's name ends in name. It also checks that pprof can list that function.
func stackHas(t *testing.T, s *profile.Sample, name string) bool {
	for _, location := range s.Location {
		for _, line := range location.Line {
			if strings.HasSuffix(line.Function.Name, name) {
				source, err := os.ReadFile(line.Function.Filename)
				check(t, err)
				lines := strings.SplitAfter(string(source), "\n")
				if upTo := strings.Join(lines[:line.Line], ""); !strings.Contains(upTo[strings.LastIndex(upTo, "\nfunc ")+1:], name+"(") {
					t.Fatalf("%s:%d is not in %s", line.Function.Filename, line.Line, name)
				}
				return true
			}
		}
	}
	return false
}
