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
	"github.com/lagom-os/lagom/internal/fault"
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
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { survivesTorture(t, arch, "1s", "-cpus", "3") })
}

func survivesTorture(t *testing.T, arch image.Arch, length string, flags ...string) {
	t.Helper()
	o := boot(t, arch, append(flags, "../tools/soak/torture", "1", length)...).succeeds()
	wantMatch(t, o.stdout, `"futex":[1-9]`, `"rounds":[1-9]`)
	if strings.Contains(o.stderr, "stall:") {
		t.Error("the watchdog has reported a stall")
	}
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

// faultySeed is one under which each planted fault shows within seconds.
const faultySeed = "37"

func TestLongSoakSaysWhatTheCPUsOfAHungBootDid(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := soakIn(t, "..", arch, "-seed", faultySeed, "-for", "1ms", "-patience", "0").exits(1)
		wantMatch(t, o.stderr, `failed: timed out after 10ms$`, `^What the CPUs were doing:$`, `^  cpu0: `, `^  cpu1: `, `^replay it with: `)
	})
}

func TestLongSoakFindsPlantedFaults(t *testing.T) {
	arch, other := image.ARM64, image.AMD64
	for f, soak := range fault.CaughtBy[fault.Soak]() {
		arch, other = other, arch
		t.Run(f.Name, func(t *testing.T) {
			source := t.TempDir()
			check(t, os.CopyFS(source, lagom.Source))
			check(t, os.CopyFS(filepath.Join(source, "tools/soak"), os.DirFS("../tools/soak")))
			_, err := fault.PlantInCopy(source, f)
			check(t, err)
			o := soakIn(t, source, arch, "-seed", faultySeed, "-for", "2s").exits(1)
			wantMatch(t, o.stderr, soak.Report, `^replay it with: go run ./tools/soak -arch \w+ -seed `+faultySeed+` -for 2s$`, `^its log is /`)
		})
	}
}
