//go:build linux && drills

package main

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/selftest"
)

const hasDrills = true

// A drill does on purpose what a sound kernel never does, so that the boot tests
// can see how it ends. The word drill=NAME on the boot line picks one.
var drills = [...]struct {
	name string
	run  func()
}{
	{"panic", drillPanic},
	{"index", drillIndex},
	{"nil", drillNil},
	{"divide", drillDivide},
	{"overflow", drillOverflow},
	{"readonly", drillReadOnly},
	{"remote", drillRemote},
	{"backlog", drillBacklog},
	{"hang", drillHang},
	{"stress", drillStress},
	{"stall", drillStall},
	{"absent", drillAbsent},
	{"lost-timer", drillLostTimer},
	{"lost-ipi", drillLostIPI},
	{"lost-task", drillLostTask},
	{"slow-device", drillSlowDevice},
	{"deaf", drillDeaf},
	{"deadlock", drillDeadlock},
	{"jam", drillJam},
	{"irq", drillIRQ},
	{"timers", drillTimers},
	{"skew", drillSkew},
	{"entry-map", drillEntryMap},
}

// drillLeader is the boot CPU's idle task, which runs the drill.
var drillLeader *kernel.Task

// earlyDrill is a drill's part before the other CPUs start.
func earlyDrill(name string) {
	if name == "skew" {
		advanceClock(3 * time.Second)
	}
}

// drillSkew follows a jump of the boot CPU's clock alone. Time must not go backwards between CPUs.
func drillSkew() {
	for range 100 {
		for cpu := range (kernel.Online() &^ abi.Only(kernel.BootCPU)).All() {
			before := kernel.Now()
			readClock.RunOn(cpu)
			expect(before <= clockReading && clockReading <= kernel.Now(), "two CPUs' clocks differ")
		}
	}
	kernel.Logf("skew: PASS")
}

var (
	clockReading abi.Time
	readClock    = kernel.CrossCall{Do: func() { clockReading = kernel.Now() }}
)

func drill(name string) {
	if name == "" {
		return
	}
	for i := range drills {
		if drills[i].name == name {
			kernel.Logf("drill: %s", name)
			console.Flush(kernel.Now().Add(time.Second))
			drillLeader = kernel.Current()
			drills[i].run()
			return
		}
	}
	kernel.Fatalf("boot line: there is no drill %s", name)
}

// Variables hide the drills' faults from the compiler.
var (
	drillZero    int
	drillNowhere *int
	drillEmpty   []int
)

func drillPanic() { panic("this is a drill") }

func drillIndex() { _ = drillEmpty[0] }

func drillNil() { _ = *drillNowhere }

func drillDivide() { _ = 1 / drillZero }

func drillOverflow() {
	if drillZero == 0 {
		drillOverflow()
	}
}

func drillReadOnly() {
	_, code, _ := arch.Caller(arch.FramePointer())
	*(*byte)(arch.At(code)) = 0
}

// drillRemote panics on the last CPU while every CPU has a spinner.
func drillRemote() {
	for cpu := range kernel.Online().All() {
		if !selftest.Spin(&abi.Spin{Affinity: abi.Only(cpu)}) {
			kernel.Fatalf("drill: cannot start a spinner")
		}
	}
	kernel.Sleep(10 * time.Millisecond)
	remotePanic.RunOn(lastCPU())
}

var remotePanic = kernel.CrossCall{Do: drillPanic}

// drillBacklog prints numbered lines until the host's reader has fallen behind, and then panics.
func drillBacklog() {
	const dots = ".................................................."
	lines := 0
	for ; !console.Behind(); lines++ {
		kernel.Reportf(abi.Stdout, "%d %s", lines, dots+dots+dots+dots)
	}
	kernel.Reportf(abi.Stdout, "lines: %d", lines)
	drillPanic()
}

func drillHang() {
	arch.DisableInterrupts()
	arch.Freeze()
}

// drillStall keeps interrupts off for 2 ms, twenty times a second.
func drillStall() {
	culprit.start("staller", lastCPU(), func() { stallForEver(48*time.Millisecond, 2*time.Millisecond) })
}

// drillAbsent is a host that takes a CPU away for seconds at a time.
func drillAbsent() {
	culprit.start("staller", lastCPU(), func() { stallForEver(20*time.Millisecond, 3*time.Second) })
}

func stallForEver(between, stall time.Duration) {
	for {
		kernel.Sleep(between)
		arch.DisableInterrupts()
		for end := kernel.Now().Add(stall); kernel.Now() < end; {
		}
		arch.EnableInterrupts()
	}
}
