//go:build drills

package console

// Jam takes the console's lock for good.
func Jam() { console.lock.Lock() }

// Behind reports whether much output is waiting for the line. The buffer is not yet full.
func Behind() bool { return outputWaiting() >= burst }
