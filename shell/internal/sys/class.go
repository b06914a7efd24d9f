package sys

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Class is a policy with its parameters: what chrt sets.
type Class struct {
	Policy                    abi.Policy
	Priority                  abi.Priority
	ResetOnFork               bool
	Runtime, Deadline, Period time.Duration
}

// ClassOf returns a task's class.
func ClassOf(t abi.Task) Class {
	return Class{t.Policy, t.Priority, t.ResetOnFork, t.Runtime, t.Deadline, t.Period}
}

// WeighsNice reports whether a policy takes a nice value and a slice.
func WeighsNice(p abi.Policy) bool { return p == abi.PolicyOther || p == abi.PolicyBatch }
