package rq

import "sync/atomic"

// A control is a fault planted on purpose, to prove that a boot self-test can
// fail. A build tag sets the constant, so a normal image holds none of them.
const (
	noControl      = iota
	dropWakeUps    // control_dropwake, for TestWakeStorm
	idleAlwaysLast // control_idlelast, for TestIdleTakesTurns
	noIPIToHalted  // control_noipi, for TestIdleWake
)

var wakeUps atomic.Uint32

func dropThisWakeUp() bool { return wakeUps.Add(1)%1500 == 0 }
