//go:build boot

package qemu_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// The shell stays on CPU 0, so these tests measure CPU 1.

// A psRow is a task, as ps reports it.
type psRow struct {
	ID      abi.TaskID
	Name    string
	CPU     int
	Nice    abi.Nice
	Slice   float64 `json:"slice_us"`
	Percent float64 `json:"cpu_percent"`
	Turn    float64 `json:"turn_us"`
}

// spinners returns the spinners of each ps report in turn, in order of id.
func spinners(t *testing.T, o outcome, want int) []psRow {
	t.Helper()
	found := slices.DeleteFunc(rows[psRow](t, o.stdout, "cpu_percent"), func(r psRow) bool { return r.Name != "spin" })
	if len(found) != want {
		t.Fatalf("ps has %d rows for spinners, want %d", len(found), want)
	}
	return found
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

// countedTime makes the clock count instructions, at 16 ns each, so that a busy
// host changes no figure. The CPUs take turns.
var countedTime = []string{"-qemu", "-icount shift=4,sleep=off"}

func TestBootProbeWakesPromptlyAndSharesEvenly(t *testing.T) { checkProbe(t, "credit", countedTime...) }

// This one needs a quiet host.
func TestLongProbeInRealTime(t *testing.T) {
	for _, rule := range []string{"credit", "carry"} {
		t.Run(rule, func(t *testing.T) { checkProbe(t, rule) })
	}
}

func checkProbe(t *testing.T, rule string, flags ...string) {
	const maxMedian = 200 // µs
	type probeRow struct {
		Spinners int
		P50      float64 `json:"p50_us"`
		P99      float64 `json:"p99_us"`
		Shares   []float64
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "sched sleep "+rule+"; sched sleep -json; sched probe -json", flags...).succeeds()
		if got := rows[struct{ Rule string }](t, o.stdout, "rule")[0].Rule; got != rule {
			t.Fatalf("the rule is %s", got)
		}
		var loads []int
		for _, row := range rows[probeRow](t, o.stdout, "p50_us") {
			loads = append(loads, row.Spinners)
			t.Logf("%d spinners: p50 %.0fµs, p99 %.0fµs, shares %v‰", row.Spinners, row.P50, row.P99, row.Shares)
			if row.Spinners > 0 && (row.P50 <= 0 || row.P50 >= maxMedian) {
				t.Errorf("want a median under %dµs", maxMedian)
			}
			if len(row.Shares) != row.Spinners {
				t.Errorf("want a share for each spinner")
			}
			for _, share := range row.Shares {
				wantNear(t, "a share", share, 1000/float64(row.Spinners), 5)
			}
		}
		if want := []int{0, 1, 2, 4}; !slices.Equal(loads, want) {
			t.Errorf("the rows are for %v spinners, want %v", loads, want)
		}
	})
}

func TestBootNiceSetsTheShareAndSliceSetsTheTurn(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, `spin -cpu 1 2
			sched nice $! 5; ps -json 2s; sched queue -json 1
			sched slice $! 500; ps -json 2s`, countedTime...).succeeds()
		ps := spinners(t, o, 4)
		for report := range slices.Chunk(ps, 2) {
			heavy, light := report[0], report[1]
			t.Logf("nice %d has %v%%, and nice %d has %v%% in turns of %.0fµs from a slice of %vµs",
				heavy.Nice, heavy.Percent, light.Nice, light.Percent, light.Turn, light.Slice)
			wantNear(t, "the share of nice 0", heavy.Percent, 75, 2)
			wantNear(t, "the share of nice 5", light.Percent, 25, 2)
		}
		if before, after := ps[1], ps[3]; after.Slice != 500 || after.Turn >= before.Turn/2 {
			t.Errorf("want a slice of 500µs, and turns under half as long as before")
		}

		type queueRow struct {
			ID     abi.TaskID
			Nice   abi.Nice
			Weight int
		}
		queue := rows[queueRow](t, o.stdout, "weight")
		for _, want := range []queueRow{{ps[0].ID, 0, 1024}, {ps[1].ID, 5, 335}} {
			if !slices.Contains(queue, want) {
				t.Errorf("the queue holds %+v, and not %+v", queue, want)
			}
		}
	})
}

func TestBootTimerFiresOnlyWhenNeeded(t *testing.T) {
	type schedRow struct {
		CPU    json.RawMessage // a number, or "total"
		Ready  int
		Timers int `json:"timer_interrupts"`
	}
	steps := []struct {
		name, change string
		ready        int
	}{
		{"no load", "", 0},
		{"a lone spinner", "spin -cpu 1", 1},
		{"two spinners", "spin -cpu 1", 2},
		{"one of them killed", "kill $!; sleep 100ms", 1}, // it leaves ps just before it leaves the queue
	}
	var commands string
	for _, step := range steps {
		commands += step.change + "\nsched -json 400\n"
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, commands).succeeds()
		windows := slices.DeleteFunc(rows[schedRow](t, o.stdout, "timer_interrupts"), func(r schedRow) bool { return string(r.CPU) != "1" })
		if len(windows) != len(steps) {
			t.Fatalf("%d rows for CPU 1, want %d", len(windows), len(steps))
		}
		for i, step := range steps {
			got := windows[i]
			t.Logf("%s: %d ready, %d timer interrupts", step.name, got.Ready, got.Timers)
			if got.Ready != step.ready || (got.Timers > 0) != (step.ready > 1) {
				t.Errorf("want %d ready, and timer interrupts only to end a turn", step.ready)
			}
		}
	})
}

func TestBootPlacesSpinnersOnTheLeastLoadedCPU(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		// The CPUs start with weights of over 2048, 330 and 0, and each new spinner adds 1024.
		o := script(t, arch, "spin -cpu 0 2; spin -cpu 1 -nice 10 3; spin -json 4", "-cpus", "3").succeeds()
		var got []int
		for _, spinner := range rows[psRow](t, o.stdout, "cpu") {
			got = append(got, spinner.CPU)
		}
		if want := []int{2, 1, 2, 1}; !slices.Equal(got, want) {
			t.Errorf("the spinners went to CPUs %v, want %v", got, want)
		}
	})
}

func TestBootKillEndsOnlyItsTask(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "spin -cpu 1 -nice 3; spin -cpu 1; kill $!; spin -cpu 0; kill -KILL $!; ps -json 10").succeeds()
		if left := spinners(t, o, 1)[0]; left.Nice != 3 {
			t.Errorf("%+v is left, want the first spinner", left)
		}
	})
}
