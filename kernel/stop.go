package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// stopMachine leaves the caller's CPU the only one running, with interrupts off
// and the console to itself. It returns how many CPUs failed to stop.
func stopMachine() (stillRunning int) {
	arch.StopOthers()
	StartWatchdog(0)
	others := Online() &^ abi.Only(thisCPU().id)
	interrupt(others)
	// An emulated CPU may have to wait its turn on the host.
	arch.Await(time.Second, func() bool { return arch.Stopped() >= others.Len() })
	console.lock, console.buffered = Lock{}, false
	return max(others.Len()-arch.Stopped(), 0)
}

// PowerOff sends all waiting output and the exit status, and stops the machine.
func PowerOff(status uint8) {
	stopMachine()
	if thePainter.keep {
		Logf("Finished with status %d. The machine stays on so that this can be read, and is safe to switch off.", int(status))
		arch.Freeze()
	}
	powerOff(status)
}

func powerOff(status uint8) {
	if console.framed {
		queue([]byte{abi.Escape, abi.FrameExit, status})
	}
	transmit()
	for !arch.Serial.Idle() {
	}
	arch.PowerOff()
	arch.Freeze()
}

// Fatalf stops the machine for a reason that is no bug of the kernel's.
func Fatalf(format string, args ...any) {
	stopMachine()
	Reportf(abi.Fatal, format, args...)
	die()
}

// die ends a fatal report. Unless a host is there to keep the report, the
// machine stays on, so that it can be read.
func die() {
	if console.framed {
		powerOff(abi.FatalStatus)
	}
	arch.Freeze()
}
