//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel/proc"
)

const (
	machineName      = "aarch64"
	cloneTLSArgument = 3
	sysArchPrctl     = 244 // the first of the numbers kept for each port, of which arm64 uses none
)

func archPrctl(t *proc.Thread, _ *args) (uintptr, unix.Errno) { return 0, unknown(t, sysArchPrctl) }
