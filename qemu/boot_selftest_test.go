//go:build boot

package qemu_test

import (
	"testing"

	"github.com/lagom-os/lagom/boot/image"
)

func TestBootRunsSelfTestFromShell(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "selftest -json idlewake; dmesg").succeeds()
		for _, row := range rows[struct{ Name, Verdict string }](t, o.stdout, "verdict") {
			if row.Name != "TestIdleWake" || row.Verdict != "PASS" {
				t.Errorf("got %v, want TestIdleWake to pass", row)
			}
		}
		wantMatch(t, o.stdout, `^Lagom on `+string(arch))
	})
}
