package sys

import (
	"fmt"

	"github.com/lagom-os/lagom/shell/internal/exit"
)

// A Phase is how far a process has come.
type Phase uint8

const (
	Running Phase = iota
	Stopped
	Done
	Killed
)

// PhaseNames names each phase as JSON does.
var PhaseNames = []string{Running: "running", Stopped: "stopped", Done: "done", Killed: "killed"}

// A WaitStatus is what wait4 last said of a child.
type WaitStatus struct {
	Phase  Phase
	Code   exit.Status // that it exited with
	Signal Signal      // that stopped or killed it
}

// Ended reports whether the child has exited or been killed.
func (s WaitStatus) Ended() bool { return s.Phase >= Done }

// Status returns what $? shows for the child.
func (s WaitStatus) Status() exit.Status {
	if s.Signal != 0 {
		return exit.BySignal + exit.Status(s.Signal)
	}
	return s.Code
}

func (s WaitStatus) String() string {
	switch {
	case s.Phase == Running:
		return "Running"
	case s.Phase == Stopped:
		return "Stopped"
	case s.Phase == Killed:
		return "Killed by " + s.Signal.String()
	case s.Code != exit.Success:
		return fmt.Sprintf("Exit %d", uint8(s.Code))
	}
	return "Done"
}
