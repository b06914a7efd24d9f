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
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/internal/abi"
)

var trials = map[trial.Name]func() (trial.Report, error){
	trial.Start:              started,
	trial.Wakeup:             wakeup,
	trial.ServiceAlone:       func() (trial.Report, error) { return service(0) },
	trial.ServiceBeside:      func() (trial.Report, error) { return service(3) },
	trial.Timer:              timer,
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

// repeats scales the trials that repeat an operation.
var repeats = 10

func main() {
	greet()
	err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	if isLinuxInit() {
		powerOff()
	}
	if err != nil {
		os.Exit(1)
	}
}

func greet() {
	release := "Lagom"
	if name := new(unix.Utsname); onLinux() && unix.Uname(name) == nil {
		release = "Linux " + unix.ByteSliceToString(name.Release[:])
	}
	os.Stdout.WriteString(trial.Greeting + release + "\n")
}

// started ends the trial that began with the machine.
func started() (trial.Report, error) {
	endMark()
	return trial.Report{}, nil
}

func run(args []string) error {
	if len(args) > 0 && args[0] == trial.Brief {
		repeats, args = 1, args[1:]
	}
	for _, arg := range args {
		name := trial.Name(arg)
		measure, known := trials[name]
		if !known {
			return fmt.Errorf("there is no trial %q", name)
		}
		report, err := measure()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		report.Trial = name
		text, err := json.Marshal(report)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("%s%s\n", trial.ReportPrefix, text)
	}
	return nil
}

func onLinux() bool { return abi.Call(new(abi.System)) == unix.ENOSYS }

// isLinuxInit reports whether an exit would make the kernel panic.
func isLinuxInit() bool { return os.Getpid() == 1 && os.Args[0] == "/init" && onLinux() }

// powerOff lets the console drain first. If either fails, the panic ends the run.
func powerOff() {
	_ = unix.IoctlSetInt(unix.Stdout, unix.TCSBRK, 1)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
}
