package arch

import "testing"

func TestContenderEndsUpHoldingTheLock(t *testing.T) {
	var l SpinLock
	l.Take()
	go l.Drop()
	if l.contend(); l.held.Load() == 0 {
		t.Error("the lock is free for a second holder")
	}
}
