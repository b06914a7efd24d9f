//go:build boot

package qemu_test

import (
	"debug/buildinfo"
	"os/exec"
	"testing"

	"github.com/lagom-os/lagom/image"
)

// The go command downloads each release that it lacks. The kernel and the shell
// are then built with it, and so are the tests that run here.
func TestToolchains(t *testing.T) {
	for _, release := range image.Toolchains {
		t.Run(release, func(t *testing.T) {
			t.Setenv("GOTOOLCHAIN", release)
			t.Run("dialect", func(t *testing.T) {
				finish(t, exec.CommandContext(t.Context(), "go", "test", "-vet=off", "../image")).succeeds()
			})
			eachArch(t, func(t *testing.T, arch image.Arch) {
				kernel, err := image.Source{Dir: ".."}.Kernel(t.Context(), arch)
				check(t, err)
				if info, err := buildinfo.ReadFile(kernel.ELF()); err != nil || info.GoVersion != release {
					t.Fatalf("the kernel was built with %v (%v)", info, err)
				}
				passSelfTests(t, arch, 2)
				passTests(t, arch, programs+"linux")
			})
		})
	}
}
