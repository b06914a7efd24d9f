//go:build linux && drills

package main

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// The stress drill checks that an interrupt leaves no trace in the code that it
// lands in. It needs QEMU's -icount: plain TCG interrupts only between blocks of
// instructions, and so never inside a prologue or a copy.

const (
	stressInterrupts = 20_000
	shortestNap      = 2 * time.Microsecond // enough to get back to a stressor
	napSpread        = 8 * time.Microsecond
)

// A stressor is a task that checks its own work until it has a signal pending.
type stressor struct {
	kernel.Task
	values noise
	rounds atomic.Int64
}

var stressors [2]stressor

func drillStress() {
	for i := range stressors {
		s := &stressors[i]
		s.values = noise(1 + i)
		if s.Init(&kernel.Spec{Name: abi.NameOf("stressor"), Body: s, Affinity: abi.Only(kernel.BootCPU)}) != 0 {
			kernel.Fatalf("drill: cannot start a stressor")
		}
		s.Start()
	}

	var before, after rq.Reading
	kernel.ReadCPU(kernel.BootCPU, &before)
	var interrupts uint64
	for naps := noise(0); interrupts < stressInterrupts; {
		// A register that a trap fails to restore then holds this task's value.
		checkVectors(naps.next())
		kernel.Sleep(shortestNap + time.Duration(naps.next()>>32)%napSpread)
		kernel.ReadCPU(kernel.BootCPU, &after)
		interrupts = uint64(after.Counters.TimerInterrupts - before.Counters.TimerInterrupts)
	}

	rounds := 0
	for i := range stressors {
		stressors[i].SetSignalPending()
		rounds += int(stressors[i].rounds.Load())
	}
	kernel.Logf("stress: PASS: %d interrupts in %d rounds", interrupts, rounds)
}

// Run implements kernel.Body.
func (s *stressor) Run() {
	for !s.SignalPending() {
		checkReturns(s.values.next())
		checkCopies(s.values.next())
		checkVectors(s.values.next())
		s.rounds.Add(1)
	}
}

// Release implements kernel.Body.
func (s *stressor) Release() {}

// noise is a seeded sequence, so that a run can be repeated (Knuth's MMIX).
type noise uint64

func (n *noise) next() uint64 {
	*n = *n*6364136223846793005 + 1442695040888963407
	return uint64(*n)
}

// A ballast makes a frame larger than 240 bytes, which arm64 opens with two
// instructions that an interrupt can come between.
type ballast [33]uint64

// checkReturns spends much of its time in prologues. Each level of descend adds
// a different amount, so a return to the wrong place changes the sum.
func checkReturns(seed uint64) {
	const depth = 12
	if descend(depth, seed) != (depth+1)*seed+depth*(depth+1)/2 {
		panic("stress: a call returned the wrong result")
	}
}

func descend(depth, seed uint64) uint64 {
	var b ballast
	b[depth] = seed + depth
	if depth == 0 {
		return b[depth]
	}
	return descend(depth-1, seed) + b[depth]
}

// checkCopies copies as the compiler does and as memmove does.
func checkCopies(seed uint64) {
	var original, assigned, moved ballast
	for i := range original {
		original[i] = seed + uint64(i)
	}
	assign(&assigned, &original)
	n := copy(moved[:], assigned[:seed>>32%uint64(len(assigned)+1)])
	for i, got := range moved {
		if assigned[i] != seed+uint64(i) || i < n && got != assigned[i] || i >= n && got != 0 {
			panic("stress: a copy differs from its original")
		}
	}
}

//go:noinline
func assign(to, from *ballast) { *to = *from }

// checkVectors covers the vector registers that compiled code happens not to use.
func checkVectors(seed uint64) {
	var v vectors
	for i := range v {
		v[i] = [2]uint64{seed + uint64(i), seed - uint64(i)}
	}
	holdVectors(&v, 200)
	for i := range v {
		if v[i][0] != seed+uint64(i) || v[i][1] != seed-uint64(i) {
			kernel.Fatalf("stress: FAIL: vector register %d changed", i)
		}
	}
}

// holdVectors loads every vector register from v, spins, and stores them back.
//
//go:noescape
func holdVectors(v *vectors, spins int)
