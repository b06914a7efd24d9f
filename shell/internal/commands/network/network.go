// Package network has the commands that look at it: ip, ss and ping. They do without package net, which
// would add to the start of every machine.
package network

import (
	"net/netip"

	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	only4Flag   = interp.Flag{Name: "-4", Help: "only IPv4"}
	only6Flag   = interp.Flag{Name: "-6", Help: "only IPv6"}
	numericFlag = interp.Flag{Name: "-n", Long: "--numeric", Help: "show numbers and not names, as it always does"}
)

// wantsFamily reports whether -4 and -6 let an address through.
func wantsFamily(c *interp.Call, a netip.Addr) bool {
	return c.Has(only4Flag) == c.Has(only6Flag) || c.Has(only4Flag) == a.Is4()
}

// A row is a report's cells, in the order of its columns. One type serves all of this package's
// reports, since the compiler repeats a table's code for each type of row.
type row []table.Cell

// A column is a table.Column without its Cell.
type column struct {
	key, heading string
	left         bool
}

func newTable(c *interp.Call, columns ...column) *table.Table[row] {
	all := make([]table.Column[row], len(columns))
	for i, col := range columns {
		all[i] = table.Column[row]{Key: col.key, Heading: col.heading, Left: col.left, Cell: func(r row) table.Cell { return r[i] }}
	}
	return interp.NewTable(c, all)
}
