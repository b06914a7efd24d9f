//go:build boot

package qemu_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

type latencyRow struct {
	CPU, Samples int
	P50          float64 `json:"p50_us"`
	Max          float64 `json:"max_us"`
	Break        float64 `json:"break_us"`
	Starved      float64 `json:"starved_us"`
}

// The drill keeps interrupts off for 2 ms, twenty times a second.
func TestBootLatencyFindsAPlantedStall(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "latency -json -stalls -l 60; latency -json -p 90 -i 200 -b 1000; sched why -json -a 1; trace dump",
			slices.Concat(countedCPU, []string{"-tags", "drills", "-append", "drill=stall"})...).succeeds()
		found := rows[latencyRow](t, o.stdout, "p999_us")
		if machine := found[0]; machine.Samples != 60 || machine.Max > 5 {
			t.Errorf("-stalls blames the machine for what the kernel did: %+v", machine)
		}
		// The stall begins at most one interval before the timer is due.
		if late := found[1]; late.Break < 1800 || late.Break > 2100 || late.Max != late.Break || late.P50 > 100 {
			t.Errorf("got %+v, want a break at 2 ms after samples that are prompt", late)
		}
		why := rows[whyRow](t, o.stdout, "reason")[0]
		why.want(t, "interrupts off", "staller", 1800, 2100, "latency -stalls -a 0")

		path := filepath.Join(t.TempDir(), "stall.svg")
		convert := exec.CommandContext(t.Context(), lagomPath, "trace", "-o", path, "-")
		convert.Stdin = strings.NewReader(o.stdout)
		finish(t, convert).succeeds()
		picture, err := os.ReadFile(path)
		check(t, err)
		wantMatch(t, string(picture), `>waiting (1\.[89]|2)[\d.]*ms: interrupts off<`, `>staller #\d+, OTHER, 2[\d.]*ms<`, `>timer [\d.]+ms late<`)
	})
}

func TestBootLatencyReportsAStarvedThread(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "chrt -f 50 spin -cpu 1; latency -json -p 10 -D 500ms; latency -json -p 10 -l 10 -a 1; latency -json -p 90 -l 10 -a 1").succeeds()
		found := rows[latencyRow](t, o.stdout, "p999_us")
		for i, starvedFor := range []float64{0, 500e3, 2e6, 0} {
			if r := found[i]; r.Samples == 0 || r.Starved < starvedFor || r.Max < starvedFor || starvedFor == 0 && r.CPU == 1 && r.Samples != 10 {
				t.Errorf("got %+v, want it starved for %v µs or more", r, starvedFor)
			}
		}
	})
}

// A long run meets Go's preemption at 10 ms, if the threads let it.
func TestBootLatencyIsNotHeldUpByGoOrByLoad(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "latency -json -p 90 -t 2 -load 2 -i 200 -D 100ms; ps -json 1", countedCPU...).succeeds()
		found := rows[latencyRow](t, o.stdout, "p999_us")
		if len(found) != 2 || slices.ContainsFunc(found, func(r latencyRow) bool { return r.Samples != 500 || r.Max > 50 }) {
			t.Errorf("got %+v, want two threads with 500 samples, all under 50 us", found)
		}
		if strings.Contains(o.stdout, `"spin"`) {
			t.Error("the load is still there")
		}
	})
}

// Under -icount the CPUs take turns on one thread, as under a crowded
// hypervisor. A turn ends whenever a timer fires, as CPU 0's does after each slice.
// Undisturbed, two readings of the clock are 0.3 us apart.
func TestBootStallModeSeesTheCPUTakenAway(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "spin -cpu 0 2; latency -json -stalls -a 1 -i 2ms -l 200 -b 2", slices.Concat(countedCPU, []string{"-cpus", "2"})...).succeeds()
		if found := rows[latencyRow](t, o.stdout, "p999_us")[0]; found.CPU != 1 || found.Break == 0 {
			t.Errorf("got %+v, want a stall of CPU 1", found)
		}
	})
}

func TestBootCtrlCEndsStallModeWithItsResults(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		const statusInterrupted = 130
		cmd := lagomRun(t, arch, "-append", "selftest=off", "-c", "latency -stalls -p 99 -l 0")
		pipe, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		stdout := bufio.NewReader(pipe)
		heading, _ := stdout.ReadString('\n')
		time.Sleep(300 * time.Millisecond) // on a slow host there may be no sample yet, which is no failure
		check(t, cmd.Process.Signal(os.Interrupt))
		report, _ := io.ReadAll(stdout)
		if cmd.Wait(); cmd.ProcessState.ExitCode() != statusInterrupted || len(report) > 0 && !strings.HasPrefix(string(report), "CPU  TASK  SAMPLES") {
			t.Errorf("got %v and\n%s%s", cmd.ProcessState, heading, report)
		}
	})
}

func TestBootWakingEarlyIsMorePunctualAndNeverEarly(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		type lateness struct {
			Min float64 `json:"min_us"`
			P50 float64 `json:"p50_us"`
		}
		measure := func(word string) lateness {
			o := script(t, arch, "latency -p 90 -i 500 -l 500 -json", "-cpus", "1", "-qemu", "-icount shift=3,sleep=off", "-append", word)
			return rows[lateness](t, o.succeeds().stdout, "p50_us")[0]
		}
		if due, early := measure("wake=due"), measure("wake=early"); early.Min <= 0 || early.P50 > due.P50/2 {
			t.Errorf("the lateness is %+v, against %+v without", early, due)
		}
	})
}
