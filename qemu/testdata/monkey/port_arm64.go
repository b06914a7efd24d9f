package main

const (
	// There is no arch_prctl. The kernel has a stand-in at this number.
	sysArchPrctl = 244
	setFS        = 0

	frameSP    = 70      // the word of a signal's frame that has SP; PC and the flags follow
	singleStep = 1 << 21 // among the flags
)

var olderCalls [0]uintptr
