//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

func planFor(t *testing.T, m qemu.Machine) plan {
	t.Helper()
	command := m.Command()
	p, err := split(command[0], command[1:])
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestInnerQEMUGetsTheCommandForKVM(t *testing.T) {
	for _, arch := range []image.Arch{image.AMD64, image.ARM64} {
		m := qemu.Machine{Arch: arch, CPUs: 2, Memory: qemu.DefaultMemory, Image: "image", Accel: qemu.KVM,
			Extra: strings.Fields("-M highmem=off -netdev user,id=net -device virtio-net,netdev=net -S")}
		want := m.Command()[1:]
		want[slices.Index(want, "-chardev")+1] = "pipe,id=console,path=/dev/vport0p1"

		m.Accel = qemu.TCG
		m.Extra = append(strings.Fields("-cpu max -host-machine gic-version=2"), m.Extra...)
		if got := planFor(t, m).inner; !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestOuterQEMUGetsTheProcessorAndTheCharacterDevices(t *testing.T) {
	p := planFor(t, qemu.Machine{Arch: image.ARM64, CPUs: 3, Memory: 256 * qemu.MiB,
		Extra: strings.Fields("-icount shift=0 -host-machine gic-version=2 -chardev socket,id=monitor,fd=3")})
	got := strings.Join(p.outerArguments("linux", "initramfs", "console"), " ")
	for _, want := range []string{
		"-smp 3 -m 768M", "-accel tcg,thread=single -cpu cortex-a72", "-icount shift=0 -M gic-version=2",
		"-chardev socket,id=monitor,fd=3 -device virtserialport,chardev=monitor,nr=2",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}

// Machine.Run adds the port to the command, so a script in QEMU's place notes what it is given.
func TestStreamsReachTheInnerQEMUsOwnPort(t *testing.T) {
	const program = "qemu-system-x86_64"
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	var args strings.Builder
	qemu.Machine{Arch: image.AMD64, CPUs: 1, Memory: qemu.DefaultMemory}.Run(t.Context(), qemu.Session{Log: &args}) // which fails, for want of a status
	p, err := split(program, strings.Split(strings.TrimSpace(args.String()), "\n"))
	if err != nil {
		t.Fatal(err)
	}
	outer, inner := strings.Join(p.outer, " "), strings.Join(p.inner, " ")
	if !strings.HasSuffix(outer, "-chardev socket,id=lagom-streams,fd=4 -device virtserialport,chardev=lagom-streams,nr=2") {
		t.Errorf("the outer QEMU gets %q", outer)
	}
	if !strings.Contains(inner, "-chardev pipe,id=lagom-streams,path=/dev/vport0p2 -device virtio-serial-pci,") || !strings.Contains(inner, ",chardev=lagom-streams,") {
		t.Errorf("the inner QEMU gets %q", inner)
	}
}

func TestCountedSVMIsRefused(t *testing.T) {
	command := qemu.Machine{Arch: image.AMD64, CPUs: 1, Memory: qemu.DefaultMemory, Extra: []string{"-icount", "0"}}.Command()
	if _, err := split(command[0], command[1:]); !errors.Is(err, errCountedSVM) {
		t.Errorf("got %v", err)
	}
}

func TestPathsAreFoundAmongOptions(t *testing.T) {
	p := planFor(t, qemu.Machine{Arch: image.AMD64, CPUs: 1, Memory: qemu.DefaultMemory, Image: "/tmp/image", BootLine: []string{"root=/"},
		Extra: strings.Fields("-fsdev local,id=share,path=./data,security_model=none -object rng-random,id=r,filename=/dev/urandom")})
	if got, want := p.paths(), []string{"/tmp/image", "./data"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusIsTheInnerQEMUs(t *testing.T) {
	var said strings.Builder
	if status, err := relay(strings.NewReader("no such device\r\n"+statusPrefix+"3\r\n"), &said); status != 3 || err != nil || said.String() != "no such device\n" {
		t.Errorf("got status %d, %v and %q", status, err, &said)
	}
	if _, err := relay(strings.NewReader("Kernel panic\r\n"), &said); err == nil {
		t.Error("a host that has crashed is taken for a success")
	}
}
