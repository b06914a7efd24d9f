package main

import "golang.org/x/sys/unix"

const (
	sysArchPrctl = unix.SYS_ARCH_PRCTL
	setFS        = 0x1002

	frameSP    = 20     // the word of a signal's frame that has SP; PC and the flags follow
	singleStep = 1 << 8 // among the flags
)
