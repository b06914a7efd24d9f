//go:build linux

package main

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
)

var (
	meeting  = kernel.CrossCall{Do: meetHost}
	bootDate time.Duration
)

// meetHost opens the fast line and finds the date, as far as there is a host to give them.
func meetHost() {
	console.UseFastLine()
	bootDate = bootTime()
}

// meetHostDuring leaves meetHost to a second CPU, if there is one. It takes an emulator about 6 ms.
// But self-tests come first if there are any, since it is for them to say that a CPU cannot be woken.
func meetHostDuring(work func()) {
	const second = kernel.BootCPU + 1
	if console.Framed() && options.tests == "off" && kernel.Online().Has(second) {
		meeting.RunBeside(second, work)
		return
	}
	meetHost()
	work()
}

// bootTime returns when the uptime was 0, since 1970.
func bootTime() time.Duration {
	if boot, ok := arch.HypervisorDate(); ok {
		return boot
	}
	if options.hostHasDate {
		if boot, ok := console.HostDate(); ok {
			return boot
		}
	}
	seconds, ok := readRTC()
	if !ok {
		kernel.Logf("no real-time clock answers, so the date is 1970")
		return 0
	}
	// The clock counts whole seconds, so the middle of this one is the best guess.
	return time.Duration(seconds)*time.Second + time.Second/2 - arch.Uptime()
}
