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
	if x.InRuntime() {
		return fmt.Sprintf("%s was held up for %s", capital(t.Label(x.ID)), length)
	}
	return fmt.Sprintf("%s waited %s for CPU %d", capital(t.Label(x.ID)), length, x.CPU())
}

// HowBegun says what made the task want a CPU.
func (t *Timeline) HowBegun(x *Explanation) string {
	at := Instant(x.From)
	switch step := x.WokenFor; {
	case step != nil && step.Kind == abi.EventInterrupt:
		return fmt.Sprintf("The network card's interrupt on CPU %d woke it at %s.", x.WakerCPU, at)
	case step != nil:
		return fmt.Sprintf("%s on CPU %d woke it at %s, for %s.", capital(t.Label(x.Waker)), x.WakerCPU, at, arrivalOf(step))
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
	case x.Origin == InRuntime:
		return fmt.Sprintf("It began to wait in Go's runtime at %s.", at)
	}
	return fmt.Sprintf("It was already waiting at %s, where the trace begins.", at)
}

// Why gives the main reason, and whom the task lent its priority to.
func (t *Timeline) Why(x *Explanation) string {
	why := fmt.Sprintf("Reason: %v. %s.", x.Main.Reason, t.because(x.Runner, x.Main))
	switch lent := x.Lent(); len(lent) {
	case 0:
		return why
	case 1:
		return fmt.Sprintf("%s It lent its priority to %s.", why, t.Label(lent[0]))
	default:
		return fmt.Sprintf("%s It lent its priority to %d threads in turn, for longest to %s.", why, len(lent), t.Label(lent[0]))
	}
}

func (t *Timeline) because(waiter Runner, c Cause) string {
	rival := t.Label(c.Instead.ID)
	switch c.Reason {
	case Ineligible:
		return "It had had more than its share, so " + rival + " was owed the CPU"
	case LaterDeadline:
		if waiter.Rank() == 0 && waiter.Policy != abi.PolicyOther {
			return fmt.Sprintf("It is %s, and so lets %s finish its slice", waiter.Class(), rival)
		}
		return "It was eligible, but " + rival + " had an earlier deadline"
	case RoundRobin:
		return "Fair tasks were taking plain turns, and that of " + rival + " came first"
	case LentTurn:
		return capital(rival) + " ran on the turn of another thread, which waited for it in Go's runtime"
	case HigherClass:
		if waiter.Rank() == c.Instead.Rank() {
			return fmt.Sprintf("It has the same priority as %s, which was ahead of it", rival)
		}
		return fmt.Sprintf("It is %s, and %s is %s", waiter.Class(), rival, c.Instead.Class())
	case InterruptsOff:
		if c.Instead.ID == 0 {
			return fmt.Sprintf("CPU %d was halted, and the machine took that long to wake it", c.CPU)
		}
		return fmt.Sprintf("CPU %d was slow to take an interrupt or to switch while %s ran: the kernel had interrupts off, or the machine stalled", c.CPU, rival)
	case Switching:
		return "That is the ordinary cost of an interrupt and a switch on this machine"
	case NeedsP:
		return "Its goroutine was ready, and waited for Go's scheduler to hand it one of the GOMAXPROCS places to run Go code"
	case WorldStopped:
		return "Its goroutine was ready, but Go had stopped the world, which is most often for a collection"
	case StoppingOthers:
		return "It waited for its program's other threads to stop or to reach a safe point, which is most often for a collection"
	case RuntimeLock:
		return "It waited inside Go's runtime for another thread to release a lock or to finish a step"
	case Running:
		return "It had the CPU between its waits, which were shorter still"
	}
	return particulars(c, rival)
}

// particulars is because for the reasons that have a Detail.
func particulars(c Cause, rival string) string {
	switch c.Detail {
	case ByBudget:
		return "It had spent or yielded its runtime, and waited for its next period"
	case ByQuota:
		return "Its group had spent its quota, and waited for the next period"
	case ByReserve:
		return "Real-time tasks had had all that the reserve for fair ones leaves them"
	case ByRescue:
		return "A task had to run in order to stop or to exit, so fair tasks were given a turn"
	case FairUnseen:
		return "It was behind " + rival + ". The trace begins too late to tell whether it had had more than its share, or had a later deadline"
	case RuntimeUnseen:
		return "It waited inside Go's runtime, and the trace begins too late to tell for what"
	case MaybeQuota:
		return "It was behind " + rival + " while some group was out of quota, and the trace cannot tell whether that bound it too"
	case PassedOver:
		if c.Instead.ID == 0 {
			return fmt.Sprintf("CPU %d was halted, and the trace cannot tell why", c.CPU)
		}
		return fmt.Sprintf("CPU %d ran %s, which seems less urgent, and the trace cannot tell why", c.CPU, rival)
	}
	return "It was out of runtime or quota, under settings that it no longer had by the end"
}

// Instant returns a time since boot, to the microsecond.
func Instant(at abi.Time) string { return fmt.Sprintf("%.6fs", at.Since(0).Seconds()) }

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
