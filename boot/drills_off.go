//go:build linux && !drills

package main

const hasDrills = false

func drill(string) {}
