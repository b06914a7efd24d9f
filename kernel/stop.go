package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// StopMachine leaves the caller's CPU the only one running, with interrupts off
// and the console to itself. It returns how many CPUs failed to stop.
func StopMachine() (stillRunning int) {
	arch.StopOthers()
	SetWatchdog(nil)
	others := Online() &^ abi.Only(thisCPU().id)
	SendIPI(others)
	// An emulated CPU may have to wait its turn on the host.
	arch.Await(time.Second, func() bool { return arch.Stopped() >= others.Len() })
	console.Seize()
	return max(others.Len()-arch.Stopped(), 0)
}

var staysOn bool

// StayOn makes PowerOff leave the machine on, since a dark screen would lose the results.
func StayOn() { staysOn = true }

// PowerOff sends all waiting output and the exit status, and stops the machine.
func PowerOff(status uint8) {
	StopMachine()
	if staysOn {
		Logf("Finished with status %d. The machine stays on so that this can be read, and is safe to switch off.", int(status))
		arch.Freeze()
	}
	powerOff(status)
}

// AwaitPowerOff is PowerOff for a machine whose host turns it off. Its devices go on working until then.
func AwaitPowerOff(status uint8) {
	StopMachine()
	console.Close(status)
	arch.Freeze()
}

func powerOff(status uint8) {
	console.Close(status)
	arch.PowerOff()
	arch.Freeze()
}

// Fatalf stops the machine for a reason that is no bug of the kernel's.
func Fatalf(format string, args ...any) {
	StopMachine()
	Reportf(abi.Fatal, format, args...)
	die()
}

// die ends a fatal report. Unless a host is there to keep the report, the
// machine stays on, so that it can be read.
func die() {
	if console.HasHost() {
		powerOff(abi.FatalStatus)
	}
	arch.Freeze()
}
