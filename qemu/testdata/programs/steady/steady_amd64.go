//go:build linux

package steady

// touchBackward reads *p with the direction flag set, as a backward copy does.
//
//go:noescape
func touchBackward(p *byte)
