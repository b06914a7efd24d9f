//go:build boot

package qemu_test

import (
	"slices"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootKillReachesAProgramWhoseFirstThreadIsStarved(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "starver & sleep 2; kill -9 $!; wait $!", "-add", "./testdata/starver").exits(128 + 9)
		wantMatch(t, o.stdout, "starving")
	})
}

func TestBootSaysWhenASignalEndedTheProgram(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		wantMatch(t, boot(t, arch, "./testdata/starver", "suicide").exits(128+9).stderr, "starver was ended by signal 9")
	})
}

// The settings that can starve a program, and the tasks that can.
var (
	starvedSettings = []string{"nice -n 19", "chrt -i", "chrt -f 10", "chrt -d -T 1ms -P 4s", "group run slow"}
	starvingRivals  = []string{"spin -cpu 1 -nice -20 4", "chrt -f 99 spin -cpu 1", "chrt -d -T 900ms -P 1s spin -cpu 1"}
)

func TestBootKillAndStopArePromptWhateverTheSettings(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, slices.Concat(countedCPU, []string{"./testdata/starved"})...).succeeds()
		t.Log("\n" + o.stdout)
	})
}

func TestBootShellEndsAStarvedProgramOnAnotherCPU(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, rival := range starvingRivals {
			source := "group create slow -quota 1ms -period 1s; " + rival
			for _, setting := range starvedSettings {
				source += "; taskset -c 1 " + setting + " puppet burn & sleep 20ms; kill -STOP %1; jobs -json; kill -9 %1; jobs -json"
			}
			o := script(t, arch, source, withPuppet...).succeeds()
			var states []string
			for _, row := range rows[struct{ State string }](t, o.stdout, "job") {
				states = append(states, row.State)
			}
			if want := slices.Repeat([]string{"stopped", "killed"}, len(starvedSettings)); !slices.Equal(states, want) {
				t.Errorf("beside %s the job was %q, want %q", rival, states, want)
			}
		}
	})
}

func TestBootKeysGiveThePromptBackFromAStarvedProgram(t *testing.T) {
	atATerminal(t, []step{
		{"the boot", "", shellPrompt},
		{"a program with Go's handlers", "taskset -c 1 chrt -f 10 puppet burn hot &\r", `\nhot\s+|> hot\s+`},
		{"starving it", "chrt -f 50 spin -cpu 1; fg\r", `\ntaskset .* hot\s+`},
		{"Ctrl-Z", ctrlZ, `Stopped .* hot\s+` + shellPrompt},
		{"fg", "fg\r", `\ntaskset .* hot\s+`},
		{"Ctrl-C", ctrlC, `is starved of CPU 1.*\s+` + shellPrompt},
		{"kill -9", "kill -9 %1\r", `Killed by SIGKILL .*\s+` + shellPrompt},
		{"one that never starts", "taskset -c 1 chrt -f 10 puppet burn\r" + ctrlZ + "fg\r", `\ntaskset .* burn\s+`},
		{"Ctrl-C ends it", ctrlC, `\^C\s+` + shellPrompt},
		{`Ctrl-\`, "puppet cat\r", `reading\s+`},
		{"its goroutines", "\x1c", `SIGQUIT: quit(?s:.*)main\.cat(?s:.*)` + shellPrompt},
		{"poweroff", "jobs; poweroff 7\r", `COMMAND\s+$`},
	})
}
