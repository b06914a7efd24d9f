package mem

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// An MMU is one CPU's view of memory. A kernel task needs no Space, so the last
// one stays loaded: its program is likely to run next, and to find its TLB warm.
type MMU struct {
	// Its own CPU's, with interrupts off.
	cpu    *arch.CPU
	self   abi.CPUSet
	loaded *Space
	used   *Space // the running task's: loaded, or nil

	// Flushes asked for by any CPU, and how many of them it has served.
	asked, served atomic.Uint64
}

var mmus [abi.MaxCPUs]*MMU

// Init makes m the MMU of the given CPU.
func (m *MMU) Init(id abi.CPU, cpu *arch.CPU) {
	m.cpu, m.self = cpu, abi.Only(id)
	mmus[id] = m
}

// Uses reports whether Use(s) would have nothing to do.
func (m *MMU) Uses(s *Space) bool { return m.used == s }

// Use says that the CPU is about to run a task in s, or in no Space if s is
// nil. It reports whether that took a switch of page tables.
func (m *MMU) Use(s *Space) (switched bool) {
	if m.used = s; s == nil || s == m.loaded {
		return false
	}
	// The CPU joins a Space's set before it can cache any of its pages, and
	// leaves only when it no longer can.
	s.cpus.Or(uint64(m.self))
	s.table.Activate()
	m.forget()
	m.loaded = s
	return true
}

func (m *MMU) forget() {
	if m.loaded != nil {
		m.loaded.cpus.And(^uint64(m.self))
		m.loaded = nil
	}
}

// Serve flushes the TLB if a CPU has asked for that. Every IPI calls it.
func (m *MMU) Serve() {
	asked := m.asked.Load()
	if asked == m.served.Load() {
		return
	}
	if m.used != nil {
		m.loaded.table.Activate()
	} else {
		// Letting go spares the CPU later flushes, and lets the Space be freed.
		arch.Deactivate()
		m.forget()
	}
	m.served.Store(asked)
}

// CPUs returns a set that holds every CPU that is running a task in s.
// One that joins later sees whatever the caller has stored.
func (s *Space) CPUs() abi.CPUSet {
	arch.Fence()
	return abi.CPUSet(s.cpus.Load())
}

// flushTLBs returns once no CPU remembers an entry that s no longer has. It
// waits with interrupts on, so two CPUs that flush each other both get through.
func (s *Space) flushTLBs() {
	cpus := s.CPUs()
	for cpu := range cpus.All() {
		was := arch.DisableInterrupts()
		m := mmus[cpu]
		m.asked.Add(1)
		if m.cpu == arch.ThisCPU() {
			m.Serve()
		} else {
			m.cpu.Interrupt()
		}
		was.Restore()
	}
	for cpu := range cpus.All() {
		for m, asked := mmus[cpu], mmus[cpu].asked.Load(); m.served.Load() < asked; {
			arch.Relax()
		}
	}
}
