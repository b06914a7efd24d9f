//go:build boot

package qemu_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// firmwareTimeout ends a machine that hangs. Firmware is slow under TCG.
const firmwareTimeout = 3 * time.Minute

// A firmware is a machine that boots as a real one does, without QEMU's -kernel.
type firmware struct {
	arch image.Arch
	rom  string // scripts/install-image-tools installs it
}

var (
	seaBIOS = firmware{image.AMD64, ""}
	ovmf    = firmware{image.AMD64, "/usr/share/ovmf/OVMF.fd"}
	aavmf   = firmware{image.ARM64, "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd"}
	uBoot   = firmware{image.ARM64, "/usr/lib/u-boot/qemu_arm64/u-boot.bin"}
)

// makeImage runs "lagom image", and returns the path of the file.
func makeImage(t *testing.T, arch image.Arch, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lagom.img")
	o := finish(t, exec.CommandContext(t.Context(), lagomPath, slices.Concat([]string{"image", "-arch", string(arch), "-o", path}, args)...))
	if strings.Contains(o.stderr, "needs GRUB") {
		t.Skip(o.stderr)
	}
	o.succeeds()
	return path
}

// A medium returns the flags that attach a disk image to a machine.
type medium func(path string) []string

func drive(path string) string { return "format=raw,file=" + strings.ReplaceAll(path, ",", ",,") }

// onDisk is SATA on amd64, and virtio on arm64.
func onDisk(path string) []string { return []string{"-drive", drive(path)} }

func onUSB(path string) []string {
	return []string{"-drive", "if=none,id=stick," + drive(path), "-device", "qemu-xhci", "-device", "usb-storage,drive=stick"}
}

// A poweredOn is a running QEMU, with either its serial port or its monitor on stdio.
type poweredOn struct {
	t      *testing.T
	life   context.Context // it ends at firmwareTimeout
	input  io.Writer
	output io.Reader
	heard  []byte
	unread int // where in heard the last match ended
}

// powerOn starts a machine with 2 CPUs and 512 MiB, unless the flags say otherwise.
func (f firmware) powerOn(t *testing.T, flags ...string) *poweredOn {
	t.Helper()
	args := []string{"qemu-system-x86_64", "-M", "q35"}
	if f.arch == image.ARM64 {
		args = []string{"qemu-system-aarch64", "-M", "virt,gic-version=3,acpi=off", "-cpu", "cortex-a72"}
	}
	if f.rom != "" {
		if _, err := os.Stat(f.rom); err != nil {
			t.Skipf("%v; scripts/install-image-tools -firmware installs it on Debian", err)
		}
		args = append(args, "-bios", f.rom)
	}
	args = slices.Concat(args, strings.Fields("-accel tcg -smp 2 -m 512 -nodefaults -nic none -display none -no-reboot"), flags)
	ctx, cancel := context.WithTimeout(t.Context(), firmwareTimeout)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	m := &poweredOn{t: t, life: ctx, input: input, output: output}
	t.Cleanup(func() {
		cancel()
		cmd.Wait()
		if t.Failed() {
			t.Logf("%q\n%s", args, strings.ReplaceAll(string(m.heard[max(len(m.heard)-8<<10, 0):]), "\x1b", "^["))
		}
	})
	return m
}

// expect reads until something new matches the pattern, and returns its groups.
func (m *poweredOn) expect(pattern string) []string {
	m.t.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	for chunk := make([]byte, 4096); ; {
		text := string(m.heard[m.unread:])
		if at := wanted.FindStringIndex(text); at != nil {
			m.unread += at[1]
			return wanted.FindStringSubmatch(text)
		}
		if strings.Contains(text, "FAIL: the boot has stopped") {
			m.t.Fatal("a self-test failed")
		}
		n, err := m.output.Read(chunk)
		if m.heard = append(m.heard, chunk[:n]...); err != nil {
			m.t.Fatalf("the machine ended before anything matched %#q", pattern)
		}
	}
}

// enter types a line.
func (m *poweredOn) enter(format string, args ...any) {
	m.t.Helper()
	_, err := fmt.Fprintf(m.input, format+"\r", args...)
	check(m.t, err)
}

// powersOff waits until the machine has, and returns all that it printed.
func (m *poweredOn) powersOff() string {
	m.t.Helper()
	rest, err := io.ReadAll(m.output)
	check(m.t, err)
	if m.heard = append(m.heard, rest...); m.life.Err() != nil {
		m.t.Error("the machine did not power off")
	}
	return strings.ReplaceAll(string(m.heard), "\r\n", "\n")
}
