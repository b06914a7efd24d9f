package qemu

import (
	"runtime"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/image"
)

// An ordering is how a machine keeps an arm64 load-acquire after an earlier
// store-release, which TCG does not while its CPUs run in parallel.
// image.SwapStoreReleases describes the fault.
type ordering uint8

const (
	orderedAlready ordering = iota // the machine does not have the fault
	orderedBySwaps                 // its programs are rewritten
	orderedByTurns                 // the user's CPU model has no swap, so the CPUs share one host thread
)

// swappingCPU takes the place of the board's CPU model, which has no swap.
const swappingCPU = "neoverse-n1"

// NeedsSwaps reports whether m's programs must go through image.SwapStoreReleases.
// While m.Accel is Auto, the answer is for a hypervisor if the host could have one.
func (m Machine) NeedsSwaps() bool { return m.ordering() == orderedBySwaps }

func (m Machine) ordering() ordering {
	_, setsCPUs := m.extra("smp")
	model, setsModel := m.extra("cpu")
	switch {
	case m.Arch != image.ARM64, m.Accel.hardware(), m.Accel == Auto && m.Arch == image.Arch(runtime.GOARCH):
		return orderedAlready
	case m.countsInstructions(), m.CPUs == 1 && !setsCPUs:
		return orderedAlready
	case setsModel && !hasSwap(model):
		return orderedByTurns
	}
	return orderedBySwaps
}

// hasSwap reports whether the value of a -cpu flag is known to have ARMv8.1's atomics.
func hasSwap(cpu string) bool {
	model, _, _ := strings.Cut(cpu, ",")
	return strings.HasPrefix(model, "neoverse-") ||
		slices.Contains([]string{"max", "a64fx", "cortex-a55", "cortex-a76", "cortex-a78ae", "cortex-a710"}, model)
}
