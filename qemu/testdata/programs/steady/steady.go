//go:build linux

// Package steady tests what the kernel does between a program's instructions. It
// needs two CPUs that take turns under QEMU's -icount.
package steady

// rounding returns the floating-point rounding mode, from 0 to 3.
func rounding() uint64

func setRounding(mode uint64)
