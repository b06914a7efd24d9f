//go:build linux

package main

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/net"
)

var lineSymptoms = [...]string{console.LineSilent: "never comes", console.LineStuck: "keeps coming without a cause"}

// checkUARTLine says so if the firmware has named the wrong interrupt for the UART.
// The output that tests it is the boot's first line.
func checkUARTLine() {
	fault := console.CheckLine()
	if fault == console.NoFault {
		return
	}
	var name [64]byte
	// A host shows this stream, and hides the log.
	kernel.Reportf(abi.Fatal, "the serial port's interrupt (%s) %s, so Lagom polls the port, which disturbs measurements",
		appendLineName(name[:0], found.uartLine), lineSymptoms[fault])
}

// findVirtio looks for the devices that a host has given the machine. Without a
// host or ip= no driver wants any, so a real machine's buses are left alone. It comes
// before the allocator, which may reuse the memory of the firmware's tables.
func findVirtio() {
	if !console.Framed() && options.network == (net.Settings{}) {
		return
	}
	if err := addVirtio(); err != nil {
		kernel.Logf("virtio devices stay unused: %s", err.Error())
	}
}
