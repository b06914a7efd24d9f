package console

import (
	"time"

	"github.com/lagom-os/lagom/kernel"
)

// The firmware's tables say which line the UART interrupts on, and may be wrong. The
// console would then fall silent after one FIFO's worth, with no way to say why. So
// a line is trusted only once an interrupt on it has sent some output. If it fails
// that test, it is masked, and a timer polls the UART in its place.

// A LineFault is what is wrong with the UART's interrupt line.
type LineFault uint8

// The faults.
const (
	NoFault    LineFault = iota
	LineSilent           // the UART is ready for more output, and no interrupt comes
	LineStuck            // interrupts keep coming, and the UART has no cause for them
)

// lineState is guarded by the console's lock.
type lineState struct {
	trusted bool
	fault   LineFault
	strays  int // interrupts in a row that found no work, while it is not trusted
	poller  poller
}

const (
	// maxStrays is far more than the causes that a firmware can leave in a UART.
	maxStrays = 100

	// The clock alone proves nothing, since a host may pause the machine, and a slow
	// line or its reader may hold the UART up. So a line is silent only if the boot
	// CPU has slept so many times, and each time found that the UART had sent everything.
	lookPeriod  = 100 * time.Millisecond
	silentLooks = 5
	// maxLooks ends the check without a verdict, if the UART does not finish sending.
	maxLooks = 20
)

// CheckLine waits for the interrupt that the output now in the buffer needs, and returns what
// is wrong with its line. The console works in either case. It is for the boot CPU, which
// takes that interrupt, and can tell nothing unless more than a FIFO's worth has been printed.
func CheckLine() LineFault {
	line := &console.line
	settled := func() bool { return !awaitsInterrupt || line.trusted }
	for looks, idle := 0, 0; looks < maxLooks; looks++ {
		outcome := console.sent.Await(kernel.AnyEvent, &flushWait, kernel.Now().Add(lookPeriod), func() bool {
			console.lock.Lock()
			defer console.lock.Unlock()
			return settled()
		})
		if outcome == kernel.Ready {
			break
		}
		console.lock.Lock()
		if !settled() && console.uart.Idle() {
			idle++
		}
		if idle == silentLooks {
			line.abandon(LineSilent)
		}
		console.lock.Unlock()
	}
	console.lock.Lock()
	defer console.lock.Unlock()
	return line.fault
}

// judge takes note of what an interrupt found to do, while the line is not trusted.
func (l *lineState) judge(received, sent bool) {
	switch {
	case l.fault != NoFault:
	case sent:
		l.trusted = true
	case received:
		l.strays = 0
	case l.strays < maxStrays:
		l.strays++
	default:
		l.abandon(LineStuck)
	}
}

// abandon turns from interrupts to polling, for good.
func (l *lineState) abandon(fault LineFault) {
	l.fault = fault
	console.irq.Mask()
	setInterrupts(wantedInterrupts())
	l.poller.Arm(kernel.Now(), &l.poller)
}

// A poller does the work of the UART's interrupt from a timer.
type poller struct{ kernel.Timer }

const (
	busyPoll = time.Millisecond      // at 115200 baud, a FIFO of 16 bytes lasts for 1.4 ms
	idlePoll = 10 * time.Millisecond // enough for typing
)

// Expire implements kernel.Expirer.
func (p *poller) Expire() {
	period := idlePoll
	if serveUART() {
		period = busyPoll
	}
	p.Arm(kernel.Now().Add(period), p)
}
