//go:build boot

package qemu_test

import (
	"testing"

	"github.com/lagom-os/lagom/boot/image"
)

func TestBootEntersAtEL2(t *testing.T) {
	passSelfTests(t, image.ARM64, 2, "-qemu", "-M virtualization=on")
}

func TestBootKeepsAVXStateWithXSAVE(t *testing.T) {
	passSelfTests(t, image.AMD64, 2, "-qemu", "-cpu max")
	boot(t, image.AMD64, "-cpus", "1", "-qemu", "-cpu max", "./testdata/avx").succeeds()
}
