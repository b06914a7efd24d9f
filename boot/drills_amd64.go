//go:build linux && drills

package main

// vectors are the contents of X0 to X15.
type vectors [16][2]uint64
