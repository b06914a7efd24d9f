//go:build boot && linux

package qemu_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// usedStick returns a file that is larger than an image, and full of old data.
func usedStick(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "stick")
	check(t, os.WriteFile(path, bytes.Repeat([]byte("old data"), 64<<20/8), 0o600))
	return path
}

func flash(t *testing.T, answer, image, device string) outcome {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), lagomPath, "flash", image, device)
	cmd.Stdin = strings.NewReader(answer)
	return finish(t, cmd)
}

// The stick's second partition table is then not at its end, where firmware looks for it.
func TestHardwareFlashedStickBoots(t *testing.T) {
	image := makeImage(t, ovmf.arch, "-append", "selftest=off", "-c", "sched sleep")
	for name, f := range map[string]firmware{"SeaBIOS": seaBIOS, "OVMF": ovmf} {
		t.Run(name, func(t *testing.T) {
			stick := usedStick(t)
			flash(t, "y\n", image, stick).succeeds()
			f.powerOn(t, slices.Concat(serialOnStdio, onUSB(stick))...).transcript()
		})
	}
}

func TestHardwareFlashWritesALoopDeviceUnlessItIsInUse(t *testing.T) {
	image, stick := makeImage(t, aavmf.arch), usedStick(t)
	said, err := exec.Command("losetup", "--find", "--show", stick).Output()
	if err != nil {
		t.Skipf("no loop device can be had here, as is usual without root: %v", err)
	}
	device := strings.TrimSpace(string(said))
	t.Cleanup(func() { check(t, exec.Command("losetup", "--detach", device).Run()) })

	// This is the claim that a mount makes, and no table of mounts shows it.
	holder, err := os.OpenFile(device, os.O_RDONLY|os.O_EXCL, 0)
	check(t, err)
	refused := flash(t, "y\n", image, device)
	check(t, holder.Close())
	wantMatch(t, refused.exits(1).stderr, `mounted or otherwise in use`)

	wantMatch(t, flash(t, "y\n", image, device).succeeds().stderr, `^Device: `+device+`, a loop device over .*stick, 67 MB$`)
	want, err := os.ReadFile(image)
	check(t, err)
	if got, err := os.ReadFile(stick); err != nil || !bytes.HasPrefix(got, want) {
		t.Errorf("the file under the device does not begin with the image (%v)", err)
	}
}

func TestHardwareFlashRefusesAnImageThatIsCutShort(t *testing.T) {
	for _, f := range []firmware{ovmf, aavmf} {
		t.Run(string(f.arch), func(t *testing.T) {
			image, stick := makeImage(t, f.arch), usedStick(t)
			flash(t, "y\n", image, stick).succeeds()
			check(t, os.Truncate(image, 10_000_000))
			wantMatch(t, flash(t, "y\n", image, stick).exits(1).stderr, `it is cut short: it has 10,000,000 of its`)
		})
	}
}
