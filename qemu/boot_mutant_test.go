//go:build boot

package qemu_test

import (
	"runtime"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootTwoCPUsInTurnKeepTheirPromises(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		passTests(t, arch, "-cpus", "2", "-qemu", "-icount shift=4,sleep=off", programs+"steady")
	})
}

// The host can run package arch's tests only for its own port.
func TestBootOtherPortPassesItsHostTests(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		if string(arch) != runtime.GOARCH {
			passTests(t, arch, "-env", "RAPID_CHECKS=5", "../arch")
		}
	})
}
