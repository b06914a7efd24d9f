//go:build drills

package console

// Jam takes the console's lock for good.
func Jam() { console.lock.Lock() }
