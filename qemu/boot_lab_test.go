//go:build boot

package qemu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

// countedCPU is one CPU whose clock counts instructions, at 8 ns each, so that
// nothing on the host can change a figure. It must not be much slower: to stop the
// world Go signals a thread every 100 µs, and at 32 ns the handler takes as long.
var countedCPU = []string{"-cpus", "1", "-qemu", "-icount shift=3,sleep=off", "-timeout", "2m"}

func TestBootLab(t *testing.T) {
	experiments := []string{"nice", "reserve", "equals", "service", "http", "deadline", "inversion", "groups"}
	type labRow struct{ Experiment, What, Verdict string }
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "lab -json -icount "+strings.Join(experiments, " "), countedCPU...).succeeds()
		var passed []string
		for _, row := range rows[labRow](t, o.stdout, "experiment") {
			switch row.Verdict {
			case "ok":
				passed = append(passed, row.Experiment)
			case "info":
			default:
				t.Errorf("%s: %s: %s", row.Experiment, row.What, row.Verdict)
			}
		}
		if passed = slices.Compact(passed); !slices.Equal(passed, experiments) {
			t.Errorf("%v have rows that are ok, want %v", passed, experiments)
		}
	})
}

func TestBootLabNamesABusyTask(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		const commands = "spin; lab deadline; kill $!; lab deadline; poweroff 0"
		o := script(t, arch, commands, countedCPU...).succeeds()
		wantMatch(t, o.stderr, `\Alab: task \d+ \(spin\) is busy`)
		if n := strings.Count(o.stderr, "is busy"); n != 1 {
			t.Errorf("lab warned %d times, want once", n)
		}
	})
}

// TestLabAll is for make lab. It needs two host cores to itself.
func TestLabAll(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		for _, run := range []struct {
			title, command string
			flags          []string
		}{
			{"2 CPUs", "lab all", []string{"-cpus", "2", "-timeout", "3m"}},
			{"1 CPU under -icount", "lab -icount service http deadline", countedCPU},
		} {
			o := script(t, arch, run.command, run.flags...)
			fmt.Printf("%s, %s, %.0f s:\n%s\n", arch, run.title, o.elapsed.Seconds(), o.stdout)
			if o.status != 0 {
				t.Errorf("%s: status %d", run.command, o.status)
			}
		}
	})
}
