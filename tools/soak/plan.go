package main

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

// A seed chooses a machine, and what the torture does on it. Short boots count
// from 1, and slices of the long torture from firstSlice.
type seed uint64

const firstSlice seed = 1_000_001

// A trial is one boot.
type trial struct {
	seed   seed
	length time.Duration // of its torture
}

// The lengths of trials.
const (
	burst = 100 * time.Millisecond
	slice = time.Minute
)

// isServed reports whether the machine also runs ./server, under load. That takes a slice, and the host's own clock.
func (s seed) isServed(arch image.Arch) bool {
	return s >= firstSlice && s%2 == 0 && !slices.Contains(s.machine(arch).Extra, "-icount")
}

// hasShare reports whether it has a folder of the host's.
func (s seed) hasShare(arch image.Arch) bool { return s%3 == 0 || s.isServed(arch) }

// machine returns the one that s chooses, without an image.
func (s seed) machine(arch image.Arch) qemu.Machine {
	r := rand.New(rand.NewPCG(uint64(s), 0))
	m := qemu.Machine{
		Arch: arch, Accel: qemu.TCG,
		CPUs:   choose(r, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 7, 8),
		Memory: choose[qemu.Size](r, 128, 192, 256, 512, 1024, 4096) * qemu.MiB,
		BootLine: []string{
			"selftest=TestWakeStorm", // the others measure time, which a crowded host spoils
			choose(r, "sleep=credit", "sleep=carry"), choose(r, "timers=coarse", "timers=fine"), choose(r, "wake=due", "wake=early"),
			choose(r, "goruntime=on", "goruntime=on", "goruntime=on", "goruntime=on", "goruntime=readonly", "goruntime=off"),
		},
	}
	if r.IntN(50) == 0 {
		m.CPUs = choose(r, 9, 12, 16)
	}
	var flags []string
	parallel := m.CPUs > 1
	if m.CPUs <= 2 && r.IntN(3) == 0 {
		parallel = false
		// Only this lets an interrupt come between any two instructions. With more
		// CPUs, QEMU's turns are so long that TestWakeStorm can take half a minute.
		flags = append(flags, "-icount shift=3,sleep=off")
	}
	if m.CPUs%2 == 0 {
		flags = append(flags, choose(r, "", "-smp sockets=2,cores="+strconv.Itoa(m.CPUs/2), "-smp threads=2,cores="+strconv.Itoa(m.CPUs/2)))
	}
	if arch == image.AMD64 {
		flags = append(flags, choose(r, "", "", "-cpu max", "-M hpet=off"))
	} else {
		if m.CPUs <= 8 { // the most that a GICv2 serves
			flags = append(flags, choose(r, "", "-M gic-version=2"))
		}
		models := []string{"", "-cpu cortex-a53", "-cpu neoverse-n1"}
		if parallel { // CPUs without ARMv8.1's atomics would take turns
			models = []string{"", "-cpu cortex-a76", ""}
		}
		flags = append(flags, choose(r, "", "", "-M virtualization=on"), choose(r, models...))
	}
	if m.CPUs <= 3 { // more would crowd a small host
		m.BootLine = append(m.BootLine, choose(r, "idle=halt", "idle=halt", "idle=poll"))
	}
	m.Extra = strings.Fields(strings.Join(flags, " "))
	return m
}

func choose[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }
