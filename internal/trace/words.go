package trace

import (
	"fmt"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file puts an Explanation in plain words, a sentence at a time.

// HowLong says who waited, where, and for how long. It has no full stop.
func (t *Timeline) HowLong(x *Explanation) string {
	length := Brief(x.Len())
	if !x.Whole() {
		length = "at least " + length
	}
	return fmt.Sprintf("%s waited %s for CPU %d", capital(t.Label(x.ID)), length, x.CPU())
}

// HowBegun says what made the task want a CPU.
func (t *Timeline) HowBegun(x *Explanation) string {
	at := Instant(x.From)
	switch {
	case x.Origin == Woken && x.Waker == 0:
		return fmt.Sprintf("An interrupt on CPU %d woke it at %s.", x.WakerCPU, at)
	case x.Origin == Woken:
		return fmt.Sprintf("%s on CPU %d woke it at %s.", capital(t.Label(x.Waker)), x.WakerCPU, at)
	case x.Origin == TimedOut:
		return fmt.Sprintf("Its timer was due to wake it at %s.", at)
	case x.Origin == Started:
		return fmt.Sprintf("It was started at %s.", at)
	case x.Origin == Descheduled:
		return fmt.Sprintf("Nobody woke it: it lost the CPU at %s with work still to do.", at)
	}
	return fmt.Sprintf("It was already waiting at %s, where the trace begins.", at)
}

// Why gives the main reason.
func (t *Timeline) Why(x *Explanation) string {
	return fmt.Sprintf("Reason: %v. %s.", x.Main.Reason, t.because(x.Runner, x.Main))
}

func (t *Timeline) because(waiter Runner, c Cause) string {
	rival := t.Label(c.Instead.ID)
	switch c.Reason {
	case Ineligible:
		return "It had had more than its share, so " + rival + " was owed the CPU"
	case LaterDeadline:
		if waiter.Policy == abi.PolicyBatch || waiter.Policy == abi.PolicyIdle {
			return fmt.Sprintf("It is %s, and so lets %s finish its slice", waiter.Class(), rival)
		}
		return "It was eligible, but " + rival + " had an earlier deadline"
	case HigherClass:
		if waiter.rank() == c.Instead.rank() {
			return fmt.Sprintf("It has the same priority as %s, which was ahead of it", rival)
		}
		return fmt.Sprintf("It is %s, and %s is %s", waiter.Class(), rival, c.Instead.Class())
	case Throttled:
		switch {
		case waiter.Policy == abi.PolicyDeadline:
			return "It had spent its runtime, and waited for its next period"
		case waiter.Priority != 0:
			return "Real-time tasks had had all that the reserve for fair ones leaves them"
		}
		return "Its group had spent its quota, and waited for the next period"
	}
	if c.Instead.ID == 0 {
		return fmt.Sprintf("CPU %d was halted, and the machine took that long to wake it", c.CPU)
	}
	return fmt.Sprintf("CPU %d was slow to take an interrupt or to switch while %s ran: the kernel had interrupts off, or the machine stalled", c.CPU, rival)
}

// Instant returns a time since boot, to the microsecond.
func Instant(at abi.Time) string { return fmt.Sprintf("%.6fs", at.Since(0).Seconds()) }

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
