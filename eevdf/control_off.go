//go:build !control_zerolag

package eevdf

const controlZeroLag = false
