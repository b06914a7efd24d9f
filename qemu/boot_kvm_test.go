//go:build boot

// These tests run under real KVM, on a processor that TCG emulates. "make test-kvm" puts
// tools/nestedkvm on the PATH in QEMU's place; its comment says where each flag goes.
package qemu_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// nestedTimeout ends a machine that hangs. It includes Linux's boot, on a busy computer.
const nestedTimeout = 5 * time.Minute

// needKVM begins each of these tests, which would otherwise pass under TCG.
func needKVM(t *testing.T) {
	t.Helper()
	path, _ := exec.LookPath("qemu-system-x86_64")
	if path, _ = filepath.EvalSymlinks(path); filepath.Base(path) != "nestedkvm" {
		t.Fatal("tools/nestedkvm is not in QEMU's place on the PATH: run make test-kvm")
	}
}

// patiently adds nestedTimeout to the flags of "lagom run".
func patiently(flags ...string) []string {
	return append([]string{"-timeout", nestedTimeout.String()}, flags...)
}

// A kvmMachine is a guest, and the emulated host that it runs on.
type kvmMachine struct {
	arch       image.Arch
	cpus       int
	controller string // the interrupt controller that the guest must find
	host       string // flags for the stand-in

	// The host's clock counts instructions, so that whatever else runs on this
	// computer is not charged to the guest. The stand-in allows that only on arm64.
	counted bool
}

var kvmMachines = []kvmMachine{
	{image.AMD64, 2, "x2APIC", "", false},
	{image.AMD64, 1, "x2APIC", "", false},
	{image.ARM64, 2, "GICv3", "", true},
	{image.ARM64, 2, "GICv2", "-host-machine gic-version=2", true}, // as a Raspberry Pi has
	{image.ARM64, 1, "GICv3", "", true},
}

// flags returns lagom's flags for m.
func (m kvmMachine) flags() []string {
	flags := []string{"-cpus", strconv.Itoa(m.cpus), "-qemu", m.host}
	if m.counted {
		flags = append(flags, "-qemu", "-icount shift=0,sleep=off")
	}
	return flags
}

func eachKVMMachine(t *testing.T, test func(*testing.T, kvmMachine)) {
	needKVM(t)
	for _, m := range kvmMachines {
		t.Run(fmt.Sprintf("%s,%s,cpus=%d", m.arch, m.controller, m.cpus), func(t *testing.T) { test(t, m) })
	}
}

// A boot takes a while, so one serves for several checks.
func TestKVMPassesSelfTestsAndKeepsTime(t *testing.T) {
	eachKVMMachine(t, func(t *testing.T, m kvmMachine) {
		if m.counted { // the self-tests judge time
			t.Parallel()
		}
		commands := fmt.Sprint("info -json; latency -json -p 90 -l ", latencySamples)
		if m.cpus > 1 {
			commands += "; spin -cpu 1 2; sched -json 600"
		}
		o := boot(t, m.arch, append(patiently("-v", "-c", commands), m.flags()...)...).succeeds()
		o.passedSelfTests(m.arch, m.cpus)
		wantMatch(t, o.stdout, fmt.Sprintf(`"interrupt_controller":%q`, m.controller))
		if m.arch == image.AMD64 {
			wantMatch(t, o.stdout, `"clock_hz_from":"kvmclock","timer":"TSC-deadline"`)
		}
		m.wantLatencies(t, o.stdout)
		if m.cpus > 1 {
			wantOneInterruptForEachSlice(t, o.stdout)
		}
	})
}

const latencySamples = 200

// A wake-up passes through KVM, which takes some tens of thousands of instructions. One that
// came with the host's next tick instead would be milliseconds late.
func (m kvmMachine) wantLatencies(t *testing.T, output string) {
	const limit = 100 // µs
	found := rows[latencyRow](t, output, "p999_us")
	if len(found) != m.cpus {
		t.Errorf("latency ran %d threads, want %d", len(found), m.cpus)
	}
	for _, r := range found {
		t.Logf("cpu%d: the median of %d wake-ups is %v µs late", r.CPU, r.Samples, r.P50)
		if r.Samples != latencySamples {
			t.Errorf("want %d of them", latencySamples)
		}
		if m.counted && r.P50 > limit {
			t.Errorf("want under %d µs", limit)
		}
	}
}

// Two spinners have CPU 1 to themselves, so its timer has nothing to do but end their slices.
func wantOneInterruptForEachSlice(t *testing.T, output string) {
	type counters struct {
		Interrupts int `json:"timer_interrupts"`
		ToOther    int `json:"task_to_other"`
		ToSame     int `json:"task_to_same"`
	}
	const (
		atTheEdges = 2  // the counters are read while the CPU runs
		enough     = 10 // to tell one interrupt from two
	)
	c := rows[counters](t, output, "timer_interrupts")[1]
	ended := c.ToOther + c.ToSame
	t.Logf("%d timer interrupts ended %d slices", c.Interrupts, ended)
	if ended < enough || c.Interrupts < ended-atTheEdges || c.Interrupts > ended+atTheEdges {
		t.Errorf("want one interrupt for each, and %d or more", enough)
	}
}

func TestKVMLinuxCallsBehaveAsOnLinux(t *testing.T) {
	t.Parallel()
	eachKVMMachine(t, func(t *testing.T, m kvmMachine) {
		t.Parallel()
		oneCPU := fmt.Sprint("-onecpu=", m.cpus == 1)
		passTestsWithin(t, nestedTimeout, m.arch, append(m.flags(), programs+"linux", oneCPU)...)
	})
}

func TestKVMSurvivesTorture(t *testing.T) {
	t.Parallel()
	eachKVMMachine(t, func(t *testing.T, m kvmMachine) {
		t.Parallel()
		m.counted = false                                             // counted CPUs take turns, and these are to race
		survivesTorture(t, m.arch, "10s", patiently(m.flags()...)...) // a second can be as few as 50 operations here
	})
}
