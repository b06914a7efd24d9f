//go:build linux

// Package guest is what the guest programs of "lagom bench" share: their main loop,
// and how they measure. Each is the first program on Lagom, and init on Linux.
package guest

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/internal/abi"
)

// Trials are those that a program has.
type Trials map[trial.Name]func() (trial.Report, error)

// Repeats scales the trials that repeat an operation.
var Repeats = 10

// Main makes the trials that the arguments name, and exits. If prepare is not nil, it comes before the greeting.
func Main(trials Trials, prepare func(args []string) error) {
	err := run(trials, prepare, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	if isLinuxInit() {
		powerOff()
	}
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func run(trials Trials, prepare func([]string) error, args []string) error {
	if len(args) > 0 && args[0] == trial.Brief {
		Repeats, args = 1, args[1:]
	}
	if isLinuxInit() {
		if err := equipLinux(); err != nil {
			return err
		}
	}
	if prepare != nil {
		if err := prepare(args); err != nil {
			return err
		}
	}
	greet()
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

func greet() {
	release := "Lagom"
	if name := new(unix.Utsname); OnLinux() && unix.Uname(name) == nil {
		release = "Linux " + unix.ByteSliceToString(name.Release[:])
	}
	os.Stdout.WriteString(trial.Greeting + release + "\n")
}

// OnLinux reports whether the kernel is not Lagom.
func OnLinux() bool { return abi.Call(new(abi.System)) == unix.ENOSYS }

// Started ends the trial that began with the machine.
func Started() (trial.Report, error) {
	endMark()
	return trial.Report{}, nil
}

// Measure times work, which returns how many operations it did. It never enters Go's scheduler.
func Measure(work func() int) trial.Report {
	beginMark()
	start := time.Now()
	operations := work()
	elapsed := time.Since(start)
	endMark()
	return trial.Report{Value: float64(elapsed) / float64(operations), Operations: operations}
}

//go:noinline
func beginMark() {}

//go:noinline
func endMark() {}
