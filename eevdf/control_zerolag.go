//go:build control_zerolag

package eevdf

// controlZeroLag builds in the zero-lag bug, to prove that the tests catch it.
const controlZeroLag = true
