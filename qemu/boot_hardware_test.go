//go:build boot

// These tests rehearse what differs between real machines. Those named
// TestHardware run all the rows of their tables, and those named TestBoot the main ones.
package qemu_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/dt"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

// A ramRange is one of info's rows.
type ramRange struct {
	Start uint64 `json:"ram_start"`
	End   uint64 `json:"ram_end"`
}

// tour prints info, and then works every CPU and so many MiB. It returns what
// was printed. TestWakeStorm follows, unless a small host could not keep
// so many CPUs busy.
func tour(t *testing.T, arch image.Arch, cpus, mebibytes int, flags ...string) string {
	t.Helper()
	commands, storm := fmt.Sprint("info -json && tour ", mebibytes), 1 < cpus && cpus <= 8
	if storm {
		commands += " && selftest wakestorm"
	}
	o := script(t, arch, commands, append([]string{"-cpus", strconv.Itoa(cpus), "-add", "./testdata/tour"}, flags...)...).succeeds()
	wantMatch(t, o.stdout, fmt.Sprintf(`"cpus":%d,"cpus_found":%[1]d,`, cpus), fmt.Sprintf(`^slept on %d CPUs and filled %d MiB$`, cpus, mebibytes))
	if storm {
		wantMatch(t, o.stdout, `^--- PASS: TestWakeStorm`)
	}
	return o.stdout
}

// A variant is a machine that boots.
type variant struct {
	name  string
	main  bool
	arch  image.Arch
	cpus  int
	flags string   // for QEMU
	want  []string // patterns in info's JSON
}

const (
	xAPIC, gicV2, gicV3 = `"interrupt_controller":"xAPIC"`, `"interrupt_controller":"GICv2"`, `"interrupt_controller":"GICv3"`
	byHVC, bySMC        = `"cpus_started_by":"PSCI by HVC"`, `"cpus_started_by":"PSCI by SMC"`
)

var variants = []variant{
	{"two sockets, with a gap in the APIC ids", true, image.AMD64, 6, "-smp 6,sockets=2,cores=3",
		[]string{xAPIC, `"timer":"APIC one-shot"`, `"cpu":2,"hardware_id":2,"package":0,`, `"cpu":3,"hardware_id":4,"package":1,`}},
	{"threads", false, image.AMD64, 4, "-smp 4,cores=2,threads=2", []string{`"cpu":1,.*"core":0`, `"cpu":2,.*"core":1`}},
	{"disabled CPUs", false, image.AMD64, 2, "-smp 2,maxcpus=8", nil},
	{"64 CPUs", false, image.AMD64, 64, "", []string{`"cpu":63,"hardware_id":63,`}},
	{"an XSDT and ACPI's reduced hardware", false, image.AMD64, 2, "-M microvm", []string{`"clock_hz_from":"PIT"`}},
	{"SeaBIOS and the i440FX", false, image.AMD64, 2, "-M pc,firmware=bios-256k.bin", []string{`"clock_hz_from":"HPET"`}},
	{"an APIC that is taken for a real one", false, image.AMD64, 4, "-cpu qemu64,-hypervisor,vendor=GenuineIntel", []string{xAPIC}},
	{"a clock that the user vouches for", false, image.AMD64, 2, `-cpu qemu64,-hypervisor -append "console=framed selftest=off tsc=reliable"`, nil},
	{"two I/O APICs", false, image.AMD64, 2, "-M microvm,ioapic2=on", nil},
	{"GICv2 with one CPU", false, image.ARM64, 1, "-M gic-version=2", []string{gicV2}},
	{"GICv2 with 8 CPUs", false, image.ARM64, 8, "-M gic-version=2", []string{gicV2, byHVC}},
	{"GICv2 with a secure world", false, image.ARM64, 2, "-M gic-version=2,secure=on", []string{gicV2}},
	{"GICv3 with 9 CPUs", false, image.ARM64, 9, "", []string{gicV3, byHVC}},
	{"GICv3 with 18 CPUs in two clusters", true, image.ARM64, 18, "", []string{gicV3, byHVC, `"cpu":17,"hardware_id":257,"package":1,"core":1`}},
	{"GICv3 with 64 CPUs", false, image.ARM64, 64, "", []string{`"cpu":63,"hardware_id":783,`}},
	{"GICv4's larger redistributors", false, image.ARM64, 2, "-M gic-version=4,virtualization=on", []string{gicV3, bySMC}},
}

func (v variant) run(t *testing.T) {
	wantMatch(t, tour(t, v.arch, v.cpus, 1, "-qemu", v.flags), v.want...)
}

func TestHardwareVariantsWork(t *testing.T) {
	for _, v := range variants {
		t.Run(v.name, v.run)
	}
}

func TestBootMainVariantsWork(t *testing.T) {
	for _, v := range variants {
		if v.main {
			t.Run(v.name, v.run)
		}
	}
}

func TestHardwareX2APIC(t *testing.T) {
	const cpu = "qemu64,+x2apic,enforce"
	trial := exec.CommandContext(t.Context(), "qemu-system-x86_64", "-accel", "tcg", "-cpu", cpu, "-S", "-nodefaults", "-nic", "none", "-display", "none", "-monitor", "stdio")
	trial.Stdin = strings.NewReader("quit\n")
	if said, err := trial.CombinedOutput(); bytes.Contains(said, []byte("doesn't support requested feature")) {
		t.Skip("this QEMU cannot emulate x2APIC")
	} else if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	wantMatch(t, tour(t, image.AMD64, 4, 1, "-qemu", "-cpu "+cpu), `"interrupt_controller":"x2APIC"`)
}

// enterAtEL2 goes by QEMU's log of exceptions, since the kernel runs alike afterwards.
func enterAtEL2(t *testing.T, version int) {
	const cpus = 4
	log := filepath.Join(t.TempDir(), "exceptions")
	flags := fmt.Sprintf("-M virtualization=on,gic-version=%d -d int -D %q", version, log)
	wantMatch(t, tour(t, image.ARM64, cpus, 1, "-qemu", flags), bySMC, fmt.Sprintf(`"GICv%d"`, version))
	exceptions, err := os.ReadFile(log)
	check(t, err)
	if drops := bytes.Count(exceptions, []byte("from AArch64 EL2 to AArch64 EL1")); drops != cpus {
		t.Errorf("%d CPUs dropped from EL2, want %d", drops, cpus)
	}
}

func TestBootEntersAtEL2WithGICv2(t *testing.T) { enterAtEL2(t, 2) }

func TestHardwareEntersAtEL2WithEachGIC(t *testing.T) {
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("GICv", version), func(t *testing.T) { enterAtEL2(t, version) })
	}
}

// clockFrom counts instructions, which makes the TSC's frequency exactly 1 GHz.
func clockFrom(t *testing.T, source, machine string) {
	type clock struct {
		Hz   int64  `json:"clock_hz"`
		From string `json:"clock_hz_from"`
	}
	o := script(t, image.AMD64, "info -json; sleep 1ms", "-cpus", "1", "-qemu", "-icount shift=0,sleep=off -M "+machine).succeeds()
	if got := rows[clock](t, o.stdout, "clock")[0]; got.From != source || got.Hz < 1e9-1e5 || got.Hz > 1e9+1e5 {
		t.Errorf("got %+v, want 1 GHz to within 100 ppm from the %s", got, source)
	}
}

func TestBootFindsTheClockWithoutHPETOrPIT(t *testing.T) {
	clockFrom(t, "PM timer", "hpet=off,pit=off")
}

func TestHardwareClockSources(t *testing.T) {
	for machine, source := range map[string]string{
		"q35": "HPET", "pit=off": "HPET", "hpet=off": "PM timer", "hpet=off,pit=off": "PM timer", "microvm": "PIT",
	} {
		t.Run(machine, func(t *testing.T) { clockFrom(t, source, machine) })
	}
}

// Little of the 6 GiB is left below 4 GiB, so a program that holds more has used the rest.
func TestHardwareMemoryAbove4GiB(t *testing.T) {
	const filled, fourGiB = 160, 4 << 30
	eachArch(t, func(t *testing.T, arch image.Arch) {
		flags := "-M max-ram-below-4g=128M"
		if arch == image.ARM64 {
			flags = "-dtb " + editedTree(t, "-m 6G", func(tree virtTree) { tree.reserve(0x48000000, fourGiB) })
		}
		var below, above uint64
		for _, r := range rows[ramRange](t, tour(t, arch, 2, filled, "-mem", "6G", "-qemu", flags), "ram_start") {
			below += min(r.End, fourGiB) - min(r.Start, fourGiB)
			above += max(r.End, fourGiB) - max(r.Start, fourGiB)
		}
		if below > 128<<20 || above < 3<<30 {
			t.Errorf("%d MiB lie below 4 GiB, and %d MiB above", below>>20, above>>20)
		}
	})
}

// junkRAM returns flags for 64 MiB of RAM that start as noise, and a check that
// reports whether a part of it is still the same.
func junkRAM(t *testing.T) (flags []string, untouched func(from, to int) bool) {
	junk, path := make([]byte, 64<<20), filepath.Join(t.TempDir(), "ram")
	rand.NewChaCha8([32]byte{}).Read(junk)
	check(t, os.WriteFile(path, junk, 0o644))
	backend := fmt.Sprintf("-object memory-backend-file,id=junk,size=64M,share=on,mem-path=%q -M memory-backend=junk", path)
	return []string{"-mem", "64M", "-qemu", backend}, func(from, to int) bool {
		after, err := os.ReadFile(path)
		check(t, err)
		return bytes.Equal(after[from:to], junk[from:to])
	}
}

func TestBootInRAMFullOfJunk(t *testing.T) { bothAtOnce(t, bootInJunk) }

func TestHardwareRAMFullOfJunk(t *testing.T) { bothAtOnce(t, bootInJunk) }

// bootInJunk uses most of the RAM. On arm64 the tree reserves some of it, in both ways.
func bootInJunk(t *testing.T, arch image.Arch) {
	const base, mib = 0x40000000, 1 << 20
	flags, untouched := junkRAM(t)
	if arch == image.ARM64 {
		flags = append(flags, "-qemu", "-dtb "+editedTree(t, "-m 64M", func(tree virtTree) {
			tree.ReserveEntries = []dt.ReserveEntry{{Address: base + 20*mib, Size: mib}}
			tree.reserve(base+24*mib, base+25*mib)
		}))
	}
	tour(t, arch, 2, 30, flags...)
	for _, at := range []int{19, 20, 21, 24, 25} {
		reserved := arch == image.ARM64 && (at == 20 || at == 24)
		if got := untouched(at*mib, (at+1)*mib); got != reserved {
			t.Errorf("the MiB at %d MiB: untouched is %v, want %v", at, got, reserved)
		}
	}
}

// A refusal is a machine that cannot boot, and must say why.
type refusal struct {
	name  string
	main  bool
	arch  image.Arch
	flags string         // for QEMU
	edit  func(virtTree) // or nil
	want  string
}

var refusals = []refusal{
	{"no ACPI", false, image.AMD64, "-M acpi=off", nil, `there is no ACPI root pointer`},
	{"no timer to measure against", false, image.AMD64, "-M microvm,pit=off -cpu qemu64,tcg-cpuid=off", nil, `no HPET, ACPI PM timer or PIT counts`},
	{"a clock that follows the CPU's speed", true, image.AMD64, "-cpu qemu64,-hypervisor", nil, `clock \(TSC\) is not invariant`},
	{"a 32-bit CPU", true, image.AMD64, "-cpu qemu32", nil, `cannot boot: the CPU has no 64-bit mode`},
	{"no serial port or screen", true, image.ARM64, "", func(t virtTree) { t.set("pl011@9000000", dt.PropertyString("compatible", "unknown")) },
		`the device tree has no PL011 or 16550 serial port, and there is no screen`},
	{"a clock with an erratum", false, image.ARM64, "", func(t virtTree) { t.set("timer", cells("fsl,erratum-a008585")) }, `clock has an erratum`},
	{"no NX", true, image.AMD64, "-cpu qemu64,-nx", nil, `the CPU has no no-execute bit`},
	{"no APIC", false, image.AMD64, "-smp 1 -cpu qemu64,-apic", nil, `the CPU has no local APIC`},
	{"no TSC", false, image.AMD64, "-cpu qemu64,-tsc", nil, `the CPU has no time-stamp counter`},
	{"no SYSCALL", false, image.AMD64, "-cpu qemu64,-syscall", nil, `the CPU has no SYSCALL`},
	{"no GIC", true, image.ARM64, "", func(t virtTree) { t.set("intc@8000000", dt.PropertyString("status", "disabled")) },
		`the device tree has no GICv2 or GICv3`},
	{"half a GIC", false, image.ARM64, "", func(t virtTree) { t.set("intc@8000000", cells("reg", 0, 0x8000000, 0, 0x10000)) },
		`does not say where all the GIC's registers are`},
	{"too few redistributors", false, image.ARM64, "",
		func(t virtTree) {
			t.set("intc@8000000", cells("reg", 0, 0x8000000, 0, 0x10000, 0, 0x80a0000, 0, 0x20000))
		},
		`cpu1: the GIC has no redistributor`},
	{"no timer", false, image.ARM64, "", func(t virtTree) { t.set("timer", cells("interrupts")) }, `gives the virtual timer no interrupt`},
	{"the wrong timer interrupt", false, image.ARM64, "", func(t virtTree) { t.set("timer", cells("interrupts", 1, 13, 4, 1, 14, 4, 1, 5, 4)) },
		`the virtual timer does not raise the interrupt`},
	{"no serial interrupt", false, image.ARM64, "", func(t virtTree) { t.set("pl011@9000000", cells("interrupts")) }, `gives the serial port no interrupt`},
	{"no CPUs", false, image.ARM64, "", func(t virtTree) { t.set("cpus", dt.PropertyString("status", "disabled")) }, `lists no enabled CPU`},
	{"a CPU that is not there", false, image.ARM64, "", func(t virtTree) { t.set("cpu@1", cells("reg", 0x700)) },
		`cannot start cpu1 \(hardware id 0x700\): the firmware refused`},
	{"all memory reserved", false, image.ARM64, "", func(t virtTree) { t.reserve(0, 1<<40) }, `lists no usable memory`},
}

func (r refusal) run(t *testing.T) {
	if r.edit != nil {
		r.flags = "-dtb " + editedTree(t, "", r.edit)
	}
	wantMatch(t, script(t, r.arch, "help", "-qemu", r.flags).exits(abi.FatalStatus).stderr, `\A.*`+r.want+`.*\n\z`)
}

func TestHardwareThatWillNotDoIsNamed(t *testing.T) {
	for _, r := range refusals {
		t.Run(r.name, r.run)
	}
}

func TestBootNamesWhatTheMachineLacks(t *testing.T) {
	for _, r := range refusals {
		if r.main {
			t.Run(r.name, r.run)
		}
	}
}

// withoutSerial returns m's command, less the serial port that the machine comes with.
func withoutSerial(m qemu.Machine) []string {
	command := m.Command()
	at := slices.Index(command, "-serial")
	return slices.Delete(command, at, at+2)
}

// The only sign of success is that QEMU exits, so a reset must not make it.
func TestHardwarePCWithoutSerialPortRunsOn(t *testing.T) {
	kernel, err := checkout.Kernel(t.Context(), image.AMD64)
	check(t, err)
	shell, err := checkout.Program(t.Context(), image.AMD64, "./shell")
	check(t, err)
	var packed bytes.Buffer
	moreThanTheBuffer := strings.Repeat("help; ", 100)
	first := abi.Command{Dir: "/", Path: "/shell", Args: []string{"shell", "-c", moreThanTheBuffer}, Affinity: 1}
	check(t, kernel.Pack(&packed, first, []image.File{{Path: first.Path, Mode: 0o755, Data: shell}}))
	m := shellMachine(t, image.AMD64)
	check(t, os.WriteFile(m.Image, packed.Bytes(), 0o644))
	check(t, startVM(t, image.AMD64, slices.DeleteFunc(withoutSerial(m), func(arg string) bool { return arg == "-no-reboot" })).Wait())
}

func TestBootKeepsAVXStateWithXSAVE(t *testing.T) {
	passSelfTests(t, image.AMD64, 2, "-qemu", "-cpu max")
	boot(t, image.AMD64, "-cpus", "1", "-qemu", "-cpu max", "./testdata/avx").succeeds()
}

func TestBootProgramsHaveSSBSAndDIT(t *testing.T) {
	got := boot(t, image.ARM64, "-cpus", "1", "-qemu", "-cpu max,pauth=off", "./testdata/pstate").succeeds().stdout
	wantMatch(t, got, `^at first: SSBS true, DIT false$`, `^with DIT: SSBS true, DIT true$`,
		`^after a signal: SSBS true, DIT true$`, `^at last: SSBS true, DIT false$`)
}

func TestBootEntryMapsOnlyTheImage(t *testing.T) { passesDrill(t, image.ARM64, "entry-map") }
