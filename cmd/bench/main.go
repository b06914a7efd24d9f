//go:build linux

// Bench is the guest's side of "lagom bench". The same binary is the first
// program on Lagom and init on Linux.
//
// Usage:
//
//	bench [-brief] TRIAL...
//
// Package trial has the names and the form of the output.
package main

import (
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

var trials = guest.Trials{
	trial.Start:              guest.Started,
	trial.Wakeup:             func() (trial.Report, error) { return wakeup(4, otherCPU, sleep) },
	trial.LocalWakeup:        func() (trial.Report, error) { return wakeup(3, measuredCPU, work) }, // the waker is the fourth spinner
	trial.ServiceAlone:       func() (trial.Report, error) { return service(0) },
	trial.ServiceBeside:      func() (trial.Report, error) { return service(3) },
	trial.Timer:              func() (trial.Report, error) { return timer(time.Millisecond) },
	trial.QuickTimer:         func() (trial.Report, error) { return timer(100 * time.Microsecond) },
	trial.WorstTimer:         worstTimer,
	trial.CallBesideNice0:    func() (trial.Report, error) { return callBeside(0) },
	trial.CallBesideNice19:   func() (trial.Report, error) { return callBeside(19) },
	trial.Sleep:              shortSleep,
	trial.Collect:            collect,
	trial.YieldToSibling:     yieldToSibling,
	trial.Lab:                runLab,
	trial.Exit:               exitLarge,
	trial.Fill:               fill,
	trial.Share:              share,
	trial.TaskMemory:         taskMemory,
	trial.YieldAlone:         yieldAlone,
	trial.YieldPair:          yieldPair,
	trial.YieldRaw:           yieldRaw,
	trial.YieldPrograms:      yieldPrograms,
	trial.YieldPartner:       yieldPartner,
	trial.FutexTrip:          futexTrip,
	trial.PipeTrip:           pipeTrip,
	trial.DecideFew:          func() (trial.Report, error) { return decide(10, 0) },
	trial.DecideMany:         func() (trial.Report, error) { return decide(10_000, 0) },
	trial.DecideSleepers:     func() (trial.Report, error) { return decide(10, 10_000) },
	trial.Compute:            compute,
	trial.Allocate:           allocate,
	trial.SleepAlone:         sleepAlone,
	trial.TicksLost:          ticksLost,
	trial.WakesPerTick:       wakesPerTick,
	trial.SleepBesideBusy:    func() (trial.Report, error) { return sleepBeside(spinUntil) },
	trial.SleepBesideGarbage: func() (trial.Report, error) { return sleepBeside(litterUntil) },
	trial.ReadBesideBusy:     readBesideBusy,
	trial.ManyTimers:         manyTimers,
	trial.StreamCopy:         func() (trial.Report, error) { return stream(trial.StreamCopy, 32<<10) },
	trial.StreamLines:        func() (trial.Report, error) { return stream(trial.StreamLines, 80) },
	trial.Control:            control,
}

func main() { guest.Main(trials, nil) }
