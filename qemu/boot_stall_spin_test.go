//go:build boot

package qemu_test

import (
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// No interrupt comes, so only the CPU that spins can tell.
func TestBootDeadlockOnTheConsoleIsReported(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, stallDrill("jam", "ps")...).exits(abi.FatalStatus)
		wantStalls(t, o.stderr, 1)
		wantMatch(t, o.stderr, `\Astall: cpu0 takes no interrupts, and cpu0 has spun for `,
			`^    main\.drillJam  `, `^the console is stuck too, so the machine stops\n\z`)
	})
}

func TestLongDeadlockIsReportedOnce(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, append(stallDrill("deadlock", "ps"), "-timeout", "10s")...).exits(124)
		wantStalls(t, o.stderr, 1)
		wantMatch(t, o.stderr, `^cpu1: runs task \d+ \(deadlocked\); .*; takes no interrupts\n(    .*\n)*    main\.takeDrillLock  `)
	})
}
