package sched

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

func (p plan) applyClass() error {
	c := p.class
	if c == nil {
		return nil
	}
	attr := unix.SchedAttr{
		Policy: uint32(c.policy), Priority: uint32(c.priority), Nice: currentNice(),
		Runtime: uint64(c.budget.Runtime), Deadline: uint64(c.budget.Within), Period: uint64(c.budget.Period),
	}
	if c.policy.isUrgent() {
		// A program that the thread starts is an ordinary one. Under Deadline
		// it could not start one otherwise.
		attr.Flags = unix.SCHED_FLAG_RESET_ON_FORK
	}
	if err := unix.SchedSetAttr(self, &attr, 0); err != nil {
		return fmt.Errorf("setting %s: %w%s", c.name, err, c.explain(err))
	}
	got, err := attributes()
	if err == nil && (got.Policy != attr.Policy || got.Priority != attr.Priority) {
		return fmt.Errorf("the kernel ignored %s: %w", c.name, errors.ErrUnsupported)
	}
	return err
}

// currentNice works under every class, which sched_getattr does not.
func currentNice() int32 {
	biased, _ := unix.Getpriority(unix.PRIO_PROCESS, self) // which cannot fail for the caller
	return int32(20 - biased)
}

func (c *class) explain(refusal error) string {
	switch {
	case refusal == unix.EBUSY:
		return " (too much CPU time is promised to other threads)"
	case refusal != unix.EPERM:
		return ""
	case c.policy == policyDeadline:
		return " (it takes CAP_SYS_NICE, and a thread that may use every CPU)"
	}
	return " (it takes CAP_SYS_NICE, or a higher resource limit)"
}

// leaveClass makes an urgent thread ordinary before it ends. That frees its
// bandwidth before Wait returns, and it cannot starve a thread that it waits for
// within the runtime.
func (p plan) leaveClass() {
	if p.class != nil && p.class.policy.isUrgent() {
		// Without privilege the flag cannot be cleared, nor nice lowered. If this
		// fails, the thread's end has the same effect a moment later.
		_ = unix.SchedSetAttr(self, &unix.SchedAttr{Flags: unix.SCHED_FLAG_RESET_ON_FORK, Nice: currentNice()}, 0)
	}
}

// awaitPeriod gives up a Deadline thread's budget, and so returns as its next
// period begins.
func awaitPeriod() { unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
