package main

import "fmt"

// A phase is a job's stage of life.
type phase uint8

const (
	running phase = iota
	stopped
	done
	killed
)

var phaseNames = []string{running: "running", stopped: "stopped", done: "done", killed: "killed"}

// A jobState is what wait4 last said of a job.
type jobState struct {
	phase  phase
	code   status       // that it exited with
	signal signalNumber // that stopped or killed it
}

func (s jobState) ended() bool { return s.phase >= done }

func (s jobState) status() status {
	if s.signal != 0 {
		return bySignal + status(s.signal)
	}
	return s.code
}

func (s jobState) String() string {
	switch {
	case s.phase == running:
		return "Running"
	case s.phase == stopped:
		return "Stopped"
	case s.phase == killed:
		return "Killed by " + s.signal.String()
	case s.code != success:
		return fmt.Sprintf("Exit %d", uint8(s.code))
	}
	return "Done"
}
