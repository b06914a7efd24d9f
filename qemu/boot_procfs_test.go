//go:build boot

package qemu_test

import (
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestBootProcHasLinuxsFormats(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { passTests(t, arch, append(onOneCPU(3, ""), programs+"procfs")...) })
}
