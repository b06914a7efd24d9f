package main

import (
	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

func infoCommand() *command {
	return &command{
		name: "info", flags: []flag{jsonFlag},
		summary: "show the hardware that the boot found",
		detail:  `Show the hardware that the boot found.`,
		run:     info,
	}
}

func info(c *call) error {
	var machine abi.Machine
	if err := c.kernel.Machine(&machine); err != nil {
		return err
	}
	return newTable(c, []table.Column[abi.Machine]{
		{Key: "clock_hz", Heading: "CLOCK", Cell: func(m abi.Machine) table.Cell { return table.Int(m.ClockHz) }},
	}).Print(machine)
}
