package selftest

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A spinner is load: a task that never sleeps, until it is killed.
type spinner struct{ kernel.Task }

// Spin starts a spinner, and reports whether there was an id and memory for it.
func Spin(request *abi.Spin) bool {
	// The shell cannot have spinners ended when it is short of memory, and needs some to list them.
	if total, free := mem.Usage(); free < total/4 || kernel.TaskCount() >= abi.MaxTasks {
		return false
	}
	s := mem.New[spinner](mem.Ordinary)
	if s == nil {
		return false
	}
	if s.Init(&kernel.Spec{Name: abi.NameOf("spin"), Body: s, Killable: true, Attributes: rq.Attributes{Nice: request.Nice}, Affinity: request.Affinity}) != 0 {
		mem.Delete(s)
		return false
	}
	request.ID, request.CPU = s.ID(), s.CPU()
	s.Start()
	return true
}

// Run implements kernel.Body.
func (s *spinner) Run() {
	for !s.SignalPending() {
	}
}

// Release implements kernel.Body.
func (s *spinner) Release() { mem.Delete(s) }
