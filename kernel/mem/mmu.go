package mem

import (
	"sync/atomic"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
)

// A Translation is the hardware's side of an address space: its page table, and
// the CPUs that may have cached entries from it.
type Translation struct {
	Table arch.PageTable
	cpus  atomic.Uint64 // an abi.CPUSet
}

// An MMU is one CPU's view of memory. A kernel task needs no Translation, so the last
// one stays loaded: its program is likely to run next, and to find its TLB warm.
type MMU struct {
	// Its own CPU's, with interrupts off.
	cpu    *arch.CPU
	self   abi.CPUSet
	loaded *Translation
	used   *Translation // the running task's: loaded, or nil

	// Flushes asked for by any CPU, and how many of them it has served.
	asked, served atomic.Uint64
}

var mmus [abi.MaxCPUs]*MMU

// Init makes m the MMU of the given CPU.
func (m *MMU) Init(id abi.CPU, cpu *arch.CPU) {
	m.cpu, m.self = cpu, abi.Only(id)
	mmus[id] = m
}

// Uses reports whether Use(tr) would have nothing to do.
func (m *MMU) Uses(tr *Translation) bool { return m.used == tr }

// Use says that the CPU is about to run a task in tr, or in no Translation if tr is
// nil. It reports whether that took a switch of page tables.
func (m *MMU) Use(tr *Translation) (switched bool) {
	m.used = tr
	if tr == nil || tr == m.loaded {
		return false
	}
	// The CPU joins a Translation's set before it can cache any of its pages, and
	// leaves only when it no longer can.
	tr.cpus.Or(uint64(m.self))
	tr.Table.Activate()
	m.forget()
	m.loaded = tr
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
		m.loaded.Table.Activate()
	} else {
		// Letting go spares the CPU later flushes, and lets the Translation be freed.
		arch.Deactivate()
		m.forget()
	}
	m.served.Store(asked)
}

// CPUs returns a set that holds every CPU that is running a task in tr.
// One that joins later sees whatever the caller has stored.
func (tr *Translation) CPUs() abi.CPUSet {
	arch.Fence()
	return abi.CPUSet(tr.cpus.Load())
}

// FlushTLBs is a TLB shootdown: it returns once no CPU remembers an entry that tr no longer has. It
// waits with interrupts on, so two CPUs that flush each other both get through.
func (tr *Translation) FlushTLBs() {
	cpus := tr.CPUs()
	for cpu := range cpus.All() {
		was := arch.DisableInterrupts()
		m := mmus[cpu]
		m.asked.Add(1)
		if m.cpu == arch.ThisCPU() {
			m.Serve()
		} else {
			m.cpu.SendIPI()
		}
		was.Restore()
	}
	for cpu := range cpus.All() {
		for m, asked := mmus[cpu], mmus[cpu].asked.Load(); m.served.Load() < asked; {
			arch.Relax()
		}
	}
}
