//go:build boot

package qemu_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// Shares are compared with each other and with wide margins, so that these
// tests show that a setting acts. The lab measures how well.

// A classRow is a task, as ps or sched queue reports it.
type classRow struct {
	ID, PID      abi.TaskID
	Name         string
	Class, Group string
	Nice         abi.Nice
	Priority     abi.Priority
	CPUs         []abi.CPU
	Weight       abi.Weight
	Percent      float64 `json:"cpu_percent"`
}

// stages runs some scripts in one boot, and returns what each printed.
func stages(t *testing.T, arch image.Arch, scripts []string, flags ...string) ([]string, outcome) {
	t.Helper()
	const marker = "\nsched sleep\n"
	o := script(t, arch, strings.Join(scripts, marker), flags...)
	printed := strings.Split(o.stdout, "SLEEP RULE\ncredit\n")
	if len(printed) != len(scripts) {
		t.Fatalf("%d of %d stages began", len(printed), len(scripts))
	}
	return printed, o
}

func named(t *testing.T, text, key, name string) []classRow {
	t.Helper()
	return slices.DeleteFunc(rows[classRow](t, text, key), func(r classRow) bool { return r.Name != name })
}

func TestBootEachClassAndGroupHasItsEffect(t *testing.T) {
	// Each runs beside an ordinary spinner on CPU 1.
	rivals := []struct {
		start     string
		want      classRow // in sched queue
		low, high float64  // its part of the two spinners' time, in percent
	}{
		{"nice -n 5 taskset -c 1 spin", classRow{Class: "OTHER", Nice: 5, Weight: 335}, 10, 40},
		{"chrt -b taskset 2 spin", classRow{Class: "BATCH", Weight: 1024}, 35, 65},
		{"chrt -i spin -cpu 1", classRow{Class: "IDLE", Weight: 3}, 0, 10},
		{"spin -cpu 1; chrt -fp 10 $!; renice 3 $!", classRow{Class: "FIFO", Priority: 10, Nice: 3}, 70, 100},
		{"chrt -d -T 10ms -P 50ms spin -cpu 1", classRow{Class: "DEADLINE"}, 5, 35},
		{"group create g -weight 300; group run g spin -cpu 1", classRow{Class: "OTHER", Group: "g", Weight: 1024}, 60, 90},
		{"group set g -quota 10ms -period 50ms; spin -cpu 1; group move g $!", classRow{Class: "OTHER", Group: "g", Weight: 1024}, 5, 35},
	}
	// The shell must outlast a FIFO spinner. That comes first, since the CPUs take turns under
	// -icount, and a spinner on the other could use up the shell's 50 ms again and again.
	scripts := []string{"chrt -f 99 spin -cpu 0; kill $!; ps -json 10; spin -cpu 1"}
	for _, rival := range rivals {
		scripts = append(scripts, rival.start+"; ps -json 300; sched queue -json 1; chrt -op $!; group move / $!; kill $!")
	}
	scripts = append(scripts, "group remove g; sched policy rr; sched probe -n 3 -json")

	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		printed, o := stages(t, arch, scripts, countedTime...)
		o.succeeds()
		for i, rival := range rivals {
			ps, queue := named(t, printed[i+1], "cpu_percent", "spin"), named(t, printed[i+1], "eligible", "spin")
			if len(ps) != 2 || len(queue) != 2 {
				t.Fatalf("%s: want two spinners in ps and in the queue", rival.start)
			}
			for _, got := range []classRow{ps[1], queue[1]} {
				if w := rival.want; got.Class != w.Class || got.Priority != w.Priority || got.Nice != w.Nice || got.Group != w.Group || queue[1].Weight != w.Weight {
					t.Errorf("%s: got %+v, want %+v", rival.start, got, w)
				}
			}
			share := 100 * ps[1].Percent / (ps[0].Percent + ps[1].Percent)
			t.Logf("%s: %.1f%%", rival.start, share)
			if !(rival.low <= share && share <= rival.high) {
				t.Errorf("want %v to %v%%", rival.low, rival.high)
			}
		}
		wantMatch(t, o.stderr, "BATCH is not a low priority", "is FIFO, so nice has no effect", "the shell gets only 50ms of every 1s")

		if left := named(t, printed[0], "cpu_percent", "spin"); len(left) != 0 {
			t.Errorf("%+v are left, want the FIFO spinner on the shell's CPU killed", left)
		}
		type probeRow struct {
			Spinners int
			Policy   string
			P50      float64 `json:"p50_us"`
		}
		for _, row := range rows[probeRow](t, o.stdout, "p50_us") {
			if row.Policy != "rr" || row.Spinners > 1 && row.P50 < 1000 {
				t.Errorf("the probe has %+v, want milliseconds under rr", row)
			}
		}
	})
}

func TestBootSettingsReachEveryThreadOrNone(t *testing.T) {
	mistakes := []struct{ command, want string }{
		{"chrt -fap 100 %1", "priority 100 is out of range; the range is 1 to 99"},
		{"taskset -ap 0 %1", "has none of the CPUs 0 to 1"},
		{"chrt -dap -T 20ms -P 10ms %1", "runtime 20ms is out of range"},
		{"chrt -dap -T 4ms -P 10ms %1", "no room on CPU 0 for task"}, // the third thread
		{"chrt -d -T 9ms -P 10ms taskset -c 1 crowd", "no room on CPU 1 for task"},
		{"chrt -d -T 3ms -P 10ms spin -cpu 1 3", "no new spinner is left running"},
		{"group move -a c %1", `no group is named "c"; the groups are a, a/b`},
		{"group remove a", "in use; first remove a/b"},
		{"group remove a/b", `in use by \d+ tasks`},
		{"group create a/b/c/d/e/f/g/h/i", "nested 9 deep; the range is 1 to 8"},
	}
	var refused string
	for _, mistake := range mistakes {
		refused += mistake.command + " && poweroff 0\n"
	}
	const start = "chrt -r 5 taskset -c 1 group run a crowd"
	scripts := []string{
		"group create a; group create a/b; " + start + " & wait %1; ps -L -json 10",
		"chrt -oap %1; bg; renice -a 7 %1; taskset -acp 0 %1; group move -a a/b %1; chrt -d -T 1ms -P 10ms spin -cpu 1",
		refused + "ps -L -json 10; sched rt -json; jobs -json",
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		printed, o := stages(t, arch, scripts, "-add", "./testdata/crowd")
		o.exits(2)
		for stage, want := range map[int]classRow{
			0: {Class: "RR", Priority: 5, Group: "a", CPUs: []abi.CPU{1}},
			2: {Class: "OTHER", Nice: 7, Group: "a/b", CPUs: []abi.CPU{0}},
		} {
			threads := named(t, printed[stage], "cpu_percent", "crowd")
			t.Logf("stage %d: %d threads", stage, len(threads))
			if len(threads) < 3 {
				t.Errorf("want at least 3")
			}
			for _, got := range threads {
				if got.Class != want.Class || got.Priority != want.Priority || got.Nice != want.Nice || got.Group != want.Group ||
					!slices.Equal(got.CPUs, want.CPUs) || got.PID != threads[0].PID {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
		}
		warnings, refusals, _ := strings.Cut(o.stderr, "[1] Stopped  "+start+"\n")
		wantMatch(t, warnings, "is RR, so the weight and quota of group a do not bind it")
		lines := slices.Collect(strings.Lines(refusals))
		if len(lines) != len(mistakes) {
			t.Fatalf("%d lines for %d mistakes", len(lines), len(mistakes))
		}
		for i, mistake := range mistakes {
			wantMatch(t, lines[i], mistake.want)
		}
		type rtRow struct {
			Admitted float64 `json:"admitted_percent"`
		}
		if got := rows[rtRow](t, o.stdout, "admitted_percent"); !slices.Equal(got, []rtRow{{0}, {10}}) {
			t.Errorf("the CPUs have admitted %v%%, want only the first spinner's 10%%", got)
		}
		if jobs := rows[struct{ State string }](t, o.stdout, "job"); len(jobs) != 1 || jobs[0].State != "running" {
			t.Errorf("the jobs are %v, want one that is running", jobs)
		}
	})
}
