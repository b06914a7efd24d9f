//go:build linux

package main

import (
	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/arch/bus"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/cmos"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/dev/i8042"
	"github.com/lagom-os/lagom/kernel/dev/ns16550"
)

// com1 is a PC's first serial port, and com1IRQ its interrupt on the ISA bus.
var com1 = ns16550.UART[bus.Ports]{Registers: 0x3f8}

const com1IRQ = 4

// attachFixedUART gives the console a UART that needs no firmware table to find.
func attachFixedUART() {
	com1.SetLine()
	com1.Init()
	if com1.Present() {
		console.Attach(&com1)
		found.uartModel = "16550"
	}
}

var keyboardNames = [...]string{i8042.NoAnswer: "PS/2, not answering", i8042.Found: "PS/2"}

// startKeyboard looks for a keyboard, unless a host supplies the input.
func startKeyboard() {
	if console.Framed() || tables.No8042 {
		return
	}
	route, ok := tables.ISA(i8042.IRQ)
	if !ok {
		kernel.Logf("the keyboard stays unused: ACPI's tables put its interrupt on no I/O APIC")
		return
	}
	finding, err := i8042.Start(lineOf(route))
	if err != nil {
		kernel.Logf("the keyboard stays unused: %s", err.Error())
	}
	found.keyboard = keyboardNames[finding]
}

// appendLineName names a line, and where its number came from.
func appendLineName(b []byte, line arch.Line) []byte {
	return text.Append(b, "pin %d of the I/O APIC, by ACPI's tables", int(line.Pin))
}

// readRTC returns the seconds since 1970, if the real-time clock knows.
func readRTC() (seconds int64, ok bool) { return cmos.Read(tables.CenturyRegister) }
