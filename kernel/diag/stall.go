package diag

import (
	"syscall"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// WatchForStall answers a program's abi.Stall. It reads the clock in a loop with
// interrupts off, so the longest gap is time that a host or the firmware took.
func WatchForStall(r *abi.Stall) syscall.Errno {
	if r.Window <= 0 || r.Window > abi.MaxStallWindow {
		return syscall.EINVAL
	}
	defer arch.DisableInterrupts().Restore()
	last := kernel.Now()
	r.From, r.To = last, last
	// There is no Relax, which would invite a hypervisor to take the CPU.
	for end := last.Add(r.Window); last < end; {
		now := kernel.Now()
		if now.Since(last) > r.To.Since(r.From) {
			r.From, r.To = last, now
		}
		last = now
	}
	return 0
}
