//go:build linux && drills

package main

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
)

// These drills plant stalls on the last CPU, for the watchdog to find.

// A drillTask runs one function.
type drillTask struct {
	kernel.Task
	run func()
}

// Run implements kernel.Body.
func (t *drillTask) Run() { t.run() }

// Release implements kernel.Body.
func (*drillTask) Release() {}

func lastCPU() abi.CPU { return abi.CPU(kernel.Online().Len() - 1) }

func (t *drillTask) start(name string, cpu abi.CPU, run func()) {
	t.run = run
	if t.Init(&kernel.Spec{Name: abi.NameOf(name), Body: t, Affinity: abi.Only(cpu)}) != 0 {
		kernel.Fatalf("drill: cannot start a task")
	}
	t.Start()
}

var (
	culprit, victim          drillTask
	drillReported, drillOver atomic.Bool
)

// awaitReport takes a step every 10 ms until the report, which gives the watchdog
// interrupts to ride on. Those go on for a while, so that a flood would be seen.
func awaitReport(step func()) {
	for end := abi.Never; kernel.Now() < end; kernel.Sleep(10 * time.Millisecond) {
		switch {
		case end != abi.Never:
		case stallLogged():
			drillReported.Store(true)
			kernel.KickCPUs(kernel.Online()) // in case a step came after the report
			end = kernel.Now().Add(options.watchdog / 2)
		default:
			step()
		}
	}
	drillOver.Store(true)
}

var drillLog abi.Log

func stallLogged() bool {
	const word = "stall:"
	console.ReadLog(&drillLog)
	return drillLog.Len >= uint32(len(word)) && string(drillLog.Text[:len(word)]) == word
}

var drillWait = kernel.Reason{Name: "drill", State: abi.Uninterruptible}

func awaitDrillsEnd() {
	kernel.Current().Await(&drillWait, abi.Never, func() bool { return drillOver.Load() })
}

// drillLostTimer stops the timer behind the kernel's back.
func drillLostTimer() {
	victim.start("victim", lastCPU(), func() {
		for !drillOver.Load() {
			kernel.Sleep(10 * time.Millisecond)
		}
	})
	culprit.start("culprit", lastCPU(), stopTimers)
	awaitReport(func() {})
}

func stopTimers() {
	for !drillReported.Load() {
		arch.StopTimer()
	}
}

// drillLostIPI wakes a task, and does not tell its CPU.
func drillLostIPI() {
	victim.start("victim", lastCPU(), awaitDrillsEnd)
	awaitReport(func() {
		defer arch.DisableInterrupts().Restore()
		victim.WakeWithoutIPI()
	})
}

func drillLostTask() {
	victim.start("victim", lastCPU(), awaitDrillsEnd)
	awaitReport(func() { victim.DropWakeUp() })
}

// A slowDevice is like a UART under nested virtualization during a paste: each interrupt
// lasts longer than the time between the watchdog's scans, and the next is already waiting.
type slowDevice struct {
	irq  kernel.IRQ
	left int // interrupts
}

var theSlowDevice slowDevice

// HandleInterrupt implements kernel.InterruptHandler.
func (d *slowDevice) HandleInterrupt() {
	for end := kernel.Now().Add(options.watchdog / 100); kernel.Now() < end; {
	}
	d.left--
	if d.left <= 0 {
		quietAlarm()
	}
}

// drillSlowDevice loses a task, and has the device interrupt for twice the watchdog's limit.
func drillSlowDevice() {
	victim.start("victim", lastCPU(), awaitDrillsEnd)
	for !victim.DropWakeUp() {
		kernel.Sleep(time.Millisecond)
	}
	d := &theSlowDevice
	d.left = 200
	must(d.irq.Register(alarmLine(), d))
	d.irq.Unmask()
	raised := false
	awaitReport(func() {
		if !raised {
			raised = true
			raiseAlarm()
		}
	})
}

// drillDeaf keeps interrupts off, while a task is woken for that CPU. The waker spins
// now and then, which with its report's wait for an answer must not pass for a deadlock.
func drillDeaf() {
	victim.start("victim", lastCPU(), awaitDrillsEnd)
	culprit.start("culprit", lastCPU(), playDeaf)
	awaitReport(func() {
		victim.Wake()
		spinFor(2 * time.Millisecond)
	})
}

func playDeaf() {
	defer arch.DisableInterrupts().Restore()
	for !drillOver.Load() {
	}
}

var drillLock arch.SpinLock

// drillDeadlock leaves every CPU spinning with interrupts off.
func drillDeadlock() {
	drillLock.Lock()
	for cpu := range (kernel.Online() &^ abi.Only(kernel.BootCPU)).All() {
		deadlocked[cpu].start("deadlocked", cpu, takeDrillLock)
	}
	takeDrillLock()
}

var deadlocked [abi.MaxCPUs]drillTask

//go:noinline
func takeDrillLock() { drillLock.Lock() }

// drillJam deadlocks on the very lock that a report needs.
func drillJam() {
	console.Jam()
	kernel.Logf("drill: the console is not jammed")
}
