package main

import (
	"time"
)

// A signal from the host comes to the first program. If that is the shell, it is meant
// for the programs that the shell runs.

// relayed lists the signals that the shell passes on.
var relayed = []signalNumber{sigHup, sigQuit, sigUsr1, sigUsr2, sigTerm}

// relay passes a signal to every job. After one that asks for the end, the shell
// starts nothing more, and relay returns true once every job has ended. Any goroutine
// may call it.
func (sh *shell) relay(sig signalNumber) (over bool) {
	ends := sig != sigUsr1 && sig != sigUsr2
	if ends {
		sh.jobs.close(sig)
	}
	for _, j := range sh.jobs.live() {
		sh.report("shell", sh.jobs.signal(j, sig))
		if ends { // a stopped program would not act on it
			sh.report("shell", sh.jobs.signal(j, sigCont))
		}
	}
	for ends && len(sh.jobs.live()) > 0 {
		time.Sleep(effectPoll)
	}
	return ends
}
