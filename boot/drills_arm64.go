//go:build linux && drills

package main

// vectors are the contents of V0 to V31.
type vectors [32][2]uint64
