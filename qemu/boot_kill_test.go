//go:build boot

package qemu_test

import (
	"testing"

	"github.com/lagom-os/lagom/internal/image"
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
