//go:build boot

package qemu_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/layout"
)

// quickSelfTest is the boot line's word for one that a busy host cannot fail.
const quickSelfTest = "selftest=TestIdleTakesTurns"

var serialOnStdio = []string{"-serial", "stdio"}

func wantAllSelfTests(t *testing.T, text string) {
	t.Helper()
	for _, test := range selfTests {
		wantMatch(t, text, `^--- PASS: `+test.name+` `)
	}
	wantMatch(t, text, `^PASS$`)
}

// transcript returns all that a machine prints, once the commands "sched sleep" have run.
func (m *poweredOn) transcript() string {
	m.t.Helper()
	m.expect(`Lagom on \w+: 2 of 2 CPUs`)
	m.expect(`^(credit|carry)\r$`)
	return m.powersOff()
}

func TestBootFromUSBUnderUEFI(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		f := map[image.Arch]firmware{image.AMD64: ovmf, image.ARM64: aavmf}[arch]
		disk := makeImage(t, arch, "-append", "selftest=off sleep=carry", "-c", "sched sleep")
		wantMatch(t, f.powerOn(t, slices.Concat(serialOnStdio, onUSB(disk))...).transcript(), `^carry$`)
	})
}

func TestHardwareImagePassesTheSelfTests(t *testing.T) {
	atEL2 := func(disk string) []string { return append(onDisk(disk), "-M", "virtualization=on") }
	// U-Boot fetches both from QEMU, and passes on the words as a board's loader would.
	asKernel := func(file string) []string { return []string{"-kernel", file, "-append", "root=/dev/sda1 rw"} }
	tests := []struct {
		name     string
		firmware firmware
		medium   medium
		format   string
	}{
		{"SeaBIOS, disk", seaBIOS, onDisk, "disk"},
		{"SeaBIOS, USB", seaBIOS, onUSB, "disk"},
		{"OVMF, disk", ovmf, onDisk, "disk"},
		{"OVMF, USB", ovmf, onUSB, "disk"},
		{"AAVMF, disk", aavmf, onDisk, "disk"},
		{"AAVMF, USB", aavmf, onUSB, "disk"},
		{"AAVMF, at EL2", aavmf, atEL2, "disk"},
		{"U-Boot, disk", uBoot, onDisk, "disk"},
		{"U-Boot, Image", uBoot, asKernel, "linux"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			file := makeImage(t, test.firmware.arch, "-format", test.format, "-c", "sched sleep")
			wantAllSelfTests(t, test.firmware.powerOn(t, slices.Concat(serialOnStdio, test.medium(file))...).transcript())
		})
	}
}

func TestHardwareWithOnlyACPIIsRefusedOnARM64(t *testing.T) {
	m := aavmf.powerOn(t, slices.Concat(serialOnStdio, onDisk(makeImage(t, aavmf.arch)), []string{"-M", "acpi=on"})...)
	m.expect(`Lagom cannot boot: this machine offers only ACPI, and on arm64 Lagom needs a device tree`)
	m.expect(`failed to start .*: Unsupported`) // the firmware has the machine back
}

// The device tree has one range of RAM, in which the image and the tree itself make two holes.
func TestHardwareImageLeavesUEFIItsMemory(t *testing.T) {
	disk := makeImage(t, aavmf.arch, "-append", "selftest=off", "-c", "info -json; sched sleep")
	text := aavmf.powerOn(t, slices.Concat(serialOnStdio, onDisk(disk))...).transcript()
	if ranges := rows[ramRange](t, text, "ram_start"); len(ranges) <= 3 {
		t.Errorf("the free RAM is %#x, with no hole for the firmware", ranges)
	}
}

func TestHardwareImageNamesWhatTheCPULacks(t *testing.T) {
	disk := makeImage(t, seaBIOS.arch)
	for cpu, want := range map[string]string{"qemu32": `the CPU has no 64-bit mode`, "qemu64,-nx": `the CPU has no no-execute bit`} {
		t.Run(cpu, func(t *testing.T) {
			seaBIOS.powerOn(t, slices.Concat(serialOnStdio, onDisk(disk), []string{"-cpu", cpu})...).expect(`cannot boot: ` + want)
		})
	}
}

// OVMF keeps some RAM at 8 MiB for itself, which is within an image at the usual address.
func TestHardwareImageMovesWhenItsAddressIsTaken(t *testing.T) {
	disk := makeImage(t, ovmf.arch, "-append", "selftest=off")
	m := ovmf.withoutSerial(t, slices.Concat(vga, onDisk(disk))...)
	m.readScreen(1, `^lagom>`)
	answer := m.monitor("gva2gpa %#x", uint64(layout.Base))
	var address uint64
	if _, err := fmt.Sscanf(answer, "gpa: %v", &address); err != nil || address == layout.LoadAddressAMD64 {
		t.Errorf("the image is at %q (%v), which tests nothing", answer, err)
	}
}

func TestHardwareImageTakesAnyBoundaryAndHonoursReservedRanges(t *testing.T) {
	// The image straddles a GiB.
	const address, memoryMiB, reservedAt, reservedMiB = 0x7fe00000, 2048, 0x50000000, 512
	file := makeImage(t, uBoot.arch, "-format", "linux", "-append", quickSelfTest, "-c", "sched sleep")
	m := uBoot.powerOn(t, "-serial", "stdio", "-m", strconv.Itoa(memoryMiB),
		"-device", fmt.Sprintf("loader,force-raw=on,addr=%#x,file=%s", address, strings.ReplaceAll(file, ",", ",,")))
	m.expect(`stop autoboot`)
	m.enter("")
	m.expect(`=> `)
	m.enter("fdt addr $fdt_addr; fdt rsvmem add %x %x; booti %x - $fdt_addr", reservedAt, reservedMiB<<20, address)
	free, err := strconv.Atoi(m.expect(`2 of 2 CPUs, (\d+) MiB free`)[1])
	check(t, err)
	if most := memoryMiB - reservedMiB; free > most || free < most-32 {
		t.Errorf("%d MiB is free, want a little under %d", free, most)
	}
	m.expect(`^credit\r$`)
	if text := m.powersOff(); strings.Contains(text, "Moving Image") {
		t.Error("U-Boot moved the image, which tests nothing")
	}
}

func TestHardwareImageCarriesAProgramAndItsFiles(t *testing.T) {
	const source = `package main
import "os"
func main() {
	data, _ := os.ReadFile(os.Args[1])
	println(string(data), os.Getenv("GREETING"))
}`
	eachArch(t, func(t *testing.T, arch image.Arch) {
		program, data := filepath.Join(t.TempDir(), "show.go"), filepath.Join(t.TempDir(), "some data")
		check(t, os.WriteFile(program, []byte(source), 0o644))
		// It is more than the least disk holds.
		check(t, os.WriteFile(data+".large", make([]byte, 40<<20), 0o644))
		check(t, os.WriteFile(data, []byte("packed"), 0o644))
		disk := makeImage(t, arch, "-add", data, "-add", data+".large", "-env", "GREETING=hej då", program, data)
		f := map[image.Arch]firmware{image.AMD64: ovmf, image.ARM64: aavmf}[arch]
		m := f.powerOn(t, slices.Concat(serialOnStdio, onDisk(disk))...)
		m.expect(`^packed hej då\r$`)
		if strings.Contains(m.powersOff(), "=== RUN") {
			t.Error("the self-tests ran before a program")
		}
	})
}

func TestHardwareImageOffersTheShellOnTheSerialPort(t *testing.T) {
	disk := makeImage(t, seaBIOS.arch, "-append", "selftest=off")
	m := seaBIOS.powerOn(t, slices.Concat(serialOnStdio, vga, onDisk(disk))...)
	m.expect(`lagom> `)
	m.enter("sched slX\beep")
	m.expect(`^credit\r+$`)
	m.expect(`lagom> `)
	m.enter("poweroff")
	m.powersOff()
}
