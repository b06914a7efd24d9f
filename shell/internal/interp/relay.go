package interp

import (
	"time"

	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A signal from the host comes to the first program. If that is the shell, it is meant
// for the programs that the shell runs.

// Relayed lists the signals that the shell passes on.
var Relayed = []sys.Signal{sys.SigHup, sys.SigQuit, sys.SigUsr1, sys.SigUsr2, sys.SigTerm}

// Relay passes a signal to every job. After one that asks for the end, the shell
// starts nothing more, and relay returns true once every job has ended. Any goroutine
// may call it.
func (sh *Shell) Relay(sig sys.Signal) (over bool) {
	ends := sig != sys.SigUsr1 && sig != sys.SigUsr2
	if ends {
		sh.Jobs.Close(sig)
	}
	for _, j := range sh.Jobs.Live() {
		report(sh.Stderr, "shell", sh.Jobs.Signal(j, sig))
		if ends { // a stopped program would not act on it
			report(sh.Stderr, "shell", sh.Jobs.Signal(j, sys.SigCont))
		}
	}
	for ends && len(sh.Jobs.Live()) > 0 {
		time.Sleep(effectPoll)
	}
	return ends
}
