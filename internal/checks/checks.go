// Package checks is the switch for the kernel's checks of itself, which the
// build tag "checks" turns on, and the means to learn the order of its locks.
// Every use is behind "if checks.On", so an ordinary kernel holds none of them.
package checks

// WatchLock, once the kernel has set it, hears of every spin lock just before
// it is taken or dropped. Interrupts are off.
var WatchLock func(lock *Class, taking bool)

// Taking is called by a lock that is about to be taken.
func Taking(lock *Class) {
	if WatchLock != nil {
		WatchLock(lock, true)
	}
}

// Dropping is called by a lock that is about to be dropped.
func Dropping(lock *Class) {
	if WatchLock != nil {
		WatchLock(lock, false)
	}
}
