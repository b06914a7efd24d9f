package main

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A class is a policy with its parameters: what chrt sets.
type class struct {
	policy                    abi.Policy
	priority                  abi.Priority
	resetOnFork               bool
	runtime, deadline, period time.Duration
}

func classOf(t abi.Task) class {
	return class{t.Policy, t.Priority, t.ResetOnFork, t.Runtime, t.Deadline, t.Period}
}

// weighsNice reports whether a policy takes a nice value and a slice.
func weighsNice(p abi.Policy) bool { return p == abi.PolicyOther || p == abi.PolicyBatch }
