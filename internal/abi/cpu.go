package abi

import (
	"iter"
	"math/bits"
)

// A CPU is a processor's number, counted from 0, the boot CPU.
type CPU uint32

// MaxCPUs is the most CPUs that a CPUSet can name.
const MaxCPUs = 64

// A CPUSet is a set of CPUs: bit n stands for CPU n.
type CPUSet uint64

// AnyCPU holds every CPU, present or not.
const AnyCPU = ^CPUSet(0)

// Only returns the set that holds just c.
func Only(c CPU) CPUSet { return 1 << c }

// Has reports whether c is in s.
func (s CPUSet) Has(c CPU) bool { return s&Only(c) != 0 }

// Len returns the number of CPUs in s.
func (s CPUSet) Len() int { return bits.OnesCount64(uint64(s)) }

// First returns the lowest CPU of s, which must not be empty.
func (s CPUSet) First() CPU { return CPU(bits.TrailingZeros64(uint64(s))) }

// All yields the CPUs of s in ascending order.
func (s CPUSet) All() iter.Seq[CPU] {
	return func(yield func(CPU) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(rest.First()) {
				return
			}
		}
	}
}
