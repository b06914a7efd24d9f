//go:build linux

package proc

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestWaitStatusesReadAsLinuxs(t *testing.T) {
	as := func(s WaitStatus) unix.WaitStatus { return unix.WaitStatus(s) }
	for what, holds := range map[string]bool{
		"an exit":           as(Exited(3)).ExitStatus() == 3 && Exited(3).shellStatus() == 3,
		"a kill":            as(killedBy(unix.SIGKILL)).Signal() == unix.SIGKILL && killedBy(unix.SIGKILL).shellStatus() == 137,
		"the last signal":   as(killedBy(MaxSignal)).Signal() == MaxSignal,
		"a stop":            as(stopStatus(unix.SIGTSTP)).StopSignal() == unix.SIGTSTP,
		"the end of a stop": as(stopStatus(0)).Continued(),
	} {
		if !holds {
			t.Errorf("%s is misread", what)
		}
	}
}
