//go:build linux

package main

import "github.com/lagom-os/lagom/kernel"

// drill begins what the boot line asks for once every CPU is running.
func drill(name string) {
	runDrill(name)
	if options.trace {
		kernel.TraceRun()
	}
}
