// Package lagom holds the source code of the kernel, the shell, dhcp, lab and bench, with the
// example that bench runs, so that the lagom command can build them wherever it is installed.
//
// The command is in cmd/lagom, and the API for programs is package sched.
package lagom

import (
	"embed"

	// The shell and dhcp need these modules and the command does not. Importing them makes
	// go install fetch all that the command will need, so that it works offline.
	_ "github.com/agnivade/levenshtein"
	_ "github.com/insomniacslk/dhcp/dhcpv4"
	_ "github.com/mdlayher/packet" // for dhcpv4/nclient4, which does not build on macOS
)

// Source is the part of this module that images are built from.
//
//go:embed go.mod go.sum arch boot cmd/bench cmd/dhcp cmd/internal cmd/lab eevdf examples/control internal kernel rq sched selftest shell
var Source embed.FS
