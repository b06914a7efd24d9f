//go:build boot

package qemu_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagom-os/lagom"
	"github.com/lagom-os/lagom/image"
)

// soakIn runs the soak's command on the source in a folder.
func soakIn(t *testing.T, source string, arch image.Arch, args ...string) outcome {
	t.Helper()
	path := filepath.Join(t.TempDir(), "soak")
	finish(t, exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", path, "../tools/soak")).succeeds()
	cmd := exec.CommandContext(t.Context(), path, append([]string{"-arch", string(arch), "-dir", t.TempDir()}, args...)...)
	cmd.Dir = source
	return finish(t, cmd)
}

// This one has the ordinary kernel, which spares a build.
func TestBootSurvivesTorture(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, "-cpus", "3", "../tools/soak/torture", "1", "1s").succeeds()
		wantMatch(t, o.stdout, `"futex":[1-9]`, `"rounds":[1-9]`)
		if strings.Contains(o.stderr, "stall:") {
			t.Error("the watchdog has reported a stall")
		}
	})
}

func TestLongSoaksBriefly(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := soakIn(t, "..", arch, "-boots", "1", "-torture", "1s").succeeds()
		wantMatch(t, o.stdout, `no failure in 1 of 1 boots and 1s of 1s of torture`, `\bfutex [1-9]`)
	})
}

func TestBootThrongGetsItsLockAndSignal(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		unlock := func(threads string) int {
			o := boot(t, arch, "-cpus", "1", "-qemu", "-icount shift=0,sleep=off", "./testdata/throng", threads).succeeds()
			return rows[struct{ Unlock int }](t, o.stdout, "unlock")[0].Unlock
		}
		if few, many := unlock("20"), unlock("200"); many > 2*few {
			t.Errorf("an unlock takes %d instructions with 20 waiters, and %d with 200", few, many)
		}
	})
}

// A planted fault replaces one piece of a file.
var plantedFaults = []struct{ name, file, right, wrong, report string }{
	{"a queue miscounts", "rq/classes.go",
		"\t\tq.sleepers.insert(t, t.server.nextPeriod(&t.attributes))\n\t\tq.ready--", "\t\tq.sleepers.insert(t, t.server.nextPeriod(&t.attributes))",
		`check of cpu\d+'s queue: ready tasks`},
	{"a decision shows a stale load", "rq/level.go",
		"if uint64(load) != q.load.Load() {", "if uint64(load) > q.load.Load() {", `queue: the load shown`},
	{"an evicted task is dropped", "rq/balance.go",
		"\tt.arrival = eevdf.Moved\n\tq.sendAway(t)", "", `queue: awake tasks between queues`},
	{"two locks nest both ways", "kernel/policy.go",
		"\told = scheduler.Tuning()", "\tWithTask(0, func(*Task) {})\n\told = scheduler.Tuning()", `check: a lock is taken out of order`},
	{"two queues are locked", "rq/scheduler.go",
		"\t\tif q.tune(t) &&", "\t\tif cpu > 0 {\n\t\t\ts.queues[0].lock()\n\t\t\ts.queues[0].unlock()\n\t\t}\n\t\tif q.tune(t) &&", `check: a lock is taken out of order`},
	{"a task sleeps with a lock", "kernel/wait.go",
		"\tl.Drop()\n\tt.cpu.dispatch(t.cpu.queue.Sleep(until))\n\tl.Take()", "\tt.cpu.dispatch(t.cpu.queue.Sleep(until))", `gives up its CPU with a lock held`},
	{"a queue is locked with interrupts on", "kernel/policy.go",
		"\tdefer arch.DisableInterrupts().Restore()\n\treturn t.sched.Status()", "\treturn t.sched.Status()", `lock is used with interrupts on`},
	{"a task is switched to twice", "kernel/dispatch.go",
		"c.current(), taskOf(d.Next)", "c.current(), taskOf(d.Next)\n\tif c.id > 0 && to.program != nil {\n\t\tto = cpus[0].current()\n\t}", `run on two CPUs`},
	{"a lock's heir is not woken", "kernel/linux/inherit.go", "\their.Wake()\n", "", `torture: no progress`},
	// The kernel may have reused the old page by the time that the program writes to it.
	{"other CPUs keep an old page", "kernel/mem/tlb.go", "\t\tm.loaded.table.Activate()\n", "", `torture: .* holds 0x|a round ended|kernel panic: page fault`},
	{"a page is not freed", "kernel/linux/pipe.go", "\t\tmem.Delete(p.buffer)\n", "", `torture: leak: a round left [1-9]`},
	{"a pipe spoils its bytes", "kernel/linux/pipe.go", "\t\tp.data.Write(part)", "\t\tpart[len(part)-9]++\n\t\tp.data.Write(part)", `torture: a pipe's message holds`},
}

// twoCountedCPUs is a seed for two CPUs under -icount, where the torture's patience soon runs out.
const twoCountedCPUs = "37"

func TestLongSoakSaysWhatTheCPUsOfAHungBootDid(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := soakIn(t, "..", arch, "-seed", twoCountedCPUs, "-for", "1ms", "-patience", "0").exits(1)
		wantMatch(t, o.stderr, `failed: timed out after 10ms$`, `^What the CPUs were doing:$`, `^  cpu0: `, `^  cpu1: `, `^replay it with: `)
	})
}

func TestLongSoakFindsPlantedFaults(t *testing.T) {
	for i, fault := range plantedFaults {
		t.Run(fault.name, func(t *testing.T) {
			source, arch := t.TempDir(), []image.Arch{image.AMD64, image.ARM64}[i%2]
			check(t, os.CopyFS(source, lagom.Source))
			check(t, os.CopyFS(filepath.Join(source, "tools/soak"), os.DirFS("../tools/soak")))
			path := filepath.Join(source, fault.file)
			text, err := os.ReadFile(path)
			if check(t, err); strings.Count(string(text), fault.right) != 1 {
				t.Fatalf("%s must hold %q once", fault.file, fault.right)
			}
			check(t, os.WriteFile(path, []byte(strings.Replace(string(text), fault.right, fault.wrong, 1)), 0o666))
			o := soakIn(t, source, arch, "-seed", twoCountedCPUs, "-for", "2s").exits(1)
			wantMatch(t, o.stderr, fault.report, `^replay it with: go run ./tools/soak -arch \w+ -seed `+twoCountedCPUs+` -for 2s$`, `^its log is /`)
		})
	}
}
