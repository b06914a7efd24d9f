package kernel

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/rq"
)

// A Spinner is load: a task that never sleeps, until it is killed.
type Spinner struct{ Task }

// Spin starts a Spinner, and reports whether there was an id and memory for it.
func Spin(request *abi.Spin) bool {
	// The shell cannot have spinners ended when it is short of memory, and needs some to list them.
	if total, free := mem.Usage(); free < total/4 || tasksAtLimit() {
		return false
	}
	s := mem.New[Spinner](mem.Ordinary)
	if s == nil {
		return false
	}
	if s.Init(&Spec{Name: abi.NameOf("spin"), Body: s, Attributes: rq.Attributes{Nice: request.Nice}, Affinity: request.Affinity}) != 0 {
		mem.Delete(s)
		return false
	}
	request.ID, request.CPU = s.ID(), s.CPU()
	s.Start()
	return true
}

// Kill ends s, whatever its settings.
func (s *Spinner) Kill() {
	s.Expedite(abi.MinNice)
	s.Interrupt()
}

// Run implements Body.
func (s *Spinner) Run() {
	for !s.Interrupted() {
	}
}

// Release implements Body.
func (s *Spinner) Release() { mem.Delete(s) }
