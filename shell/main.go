// Shell is Lagom's serial shell: an ordinary Go program, and the first that
// the kernel starts. The machine powers off when it exits.
//
// Usage:
//
//	shell [-c 'CMD; CMD' | FILE [ARG...]]
//
// TERM=dumb says that input is a pipe, and COLUMNS and LINES give the console's size.
// Without them it is the screen's, if there is no serial port, and otherwise 80 by 24.
// docs/shell.md describes the language, and docs/shell-reference.md the commands.
//
// This package only connects the parts, which are in internal. Imports point
// down this list:
//
//	commands               the commands, in a package for each purpose
//	interp                 runs a line: statements, pipelines, flags, help, completion
//	job, setting           the job table; changes to how tasks are scheduled
//	sys                    the kernel's calls, behind an interface
//	console, latency       input and line editing; the threads that latency measures
//	script, parse          parsing and expansion; the values of arguments
//	exit, format, table    statuses; values as text; reports as text or JSON
//
// The tests here type lines at the whole shell: on a fake kernel, and for files and
// pipelines on Linux.
package main

//go:generate go test -run TestReferenceIsUpToDate -update

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/commands"
	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

const defaultWidth, defaultHeight = 80, 24

const firstProgram abi.TaskID = 1

func main() {
	k, err := sys.Open()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shell:", err)
		os.Exit(int(exit.Failure))
	}
	os.Exit(int(start(k, os.Args[1:])))
}

func start(k sys.Kernel, args []string) exit.Status {
	var keys io.Reader = os.Stdin
	if len(args) > 0 {
		keys = strings.NewReader("") // stdin is left for programs
	}
	var machine abi.Machine
	_ = k.Machine(&machine) // if that fails, no screen is known
	width, height := consoleSize(&machine)
	sh := interp.New(k, commands.All(), console.NewInput(keys), os.Stdout, os.Stderr, dimension("COLUMNS", width), dimension("LINES", height))
	if len(args) > 0 && k.PID() != firstProgram {
		sh.Nest()
	}
	switch {
	case len(args) == 0 && os.Getenv("TERM") == "dumb":
		return withSignals(sh, sh.ServePipe)
	case len(args) == 0:
		return withSignals(sh, sh.ServeTerminal)
	case args[0] == interp.SubshellFlag:
		return runSubshell(sh, args[1:])
	case args[0] == "-c" && len(args) > 1:
		if len(args) > 2 {
			sh.Args = args[2:]
		}
		return withSignals(sh, func() exit.Status { return sh.RunScript(args[1]) })
	case !strings.HasPrefix(args[0], "-"):
		sh.Args = args
		return withSignals(sh, func() exit.Status { return sh.RunFile(args[0]) })
	}
	fmt.Fprintln(os.Stderr, "usage: shell [-c 'CMD; CMD' | FILE [ARG...]]")
	return exit.Misuse
}

func runSubshell(sh *interp.Shell, args []string) exit.Status {
	inherited, err := sh.Inherit(args)
	run := func() exit.Status { return sh.RunSubshell(inherited) }
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "shell:", err)
		return exit.Misuse
	case inherited.IsOneCommand():
		return run()
	}
	return withSignals(sh, run)
}

// withSignals calls run, while it passes signals on to the jobs. A nested shell that a
// signal has cut short then dies of it, so that its parent knows.
func withSignals(sh *interp.Shell, run func() exit.Status) (status exit.Status) {
	var interrupted atomic.Bool
	handle(syscall.SIGINT, func() {
		interrupted.Store(true)
		sh.In.Interrupt()
	})
	handle(syscall.SIGCHLD, sh.Jobs.Collect)
	signalled := make(chan exit.Status, len(interp.Relayed))
	for _, sig := range interp.Relayed {
		handle(syscall.Signal(sig), func() {
			if sh.Relay(sig) {
				sh.In.Close()
				signalled <- exit.BySignal + exit.Status(sig)
			}
		})
	}
	finished := make(chan exit.Status)
	go func() { finished <- run() }()
	select {
	case status = <-finished:
		if sh.Jobs.Closed() != 0 {
			status = <-signalled
		}
	case status = <-signalled:
	}
	// Go answers SIGQUIT with a dump of its goroutines.
	if sig := sh.Jobs.Closed(); sh.Jobs.Nested && sig != sys.SigQuit && (sig != 0 || interrupted.Load() && status == exit.Interrupted) {
		dieOf(sh.Kernel, syscall.Signal(status-exit.BySignal))
	}
	return status
}

func dieOf(k sys.Kernel, sig syscall.Signal) {
	signal.Reset(sig)
	if k.Kill(k.PID(), sys.Signal(sig)) == nil {
		time.Sleep(time.Second) // any thread may be the one to take it
	}
}

// consoleSize returns the screen's size only if that is all there is to write to.
// A terminal on a serial port does not tell its own, and may be smaller.
func consoleSize(m *abi.Machine) (width, height int) {
	if m.ScreenColumns == 0 || m.Serial != (abi.Name{}) {
		return defaultWidth, defaultHeight
	}
	return int(m.ScreenColumns), int(m.ScreenRows)
}

func dimension(variable string, otherwise int) int {
	if n, err := strconv.Atoi(os.Getenv(variable)); err == nil && n > 0 {
		return n
	}
	return otherwise
}

func handle(sig os.Signal, handler func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, sig)
	go func() {
		for range signals {
			handler()
		}
	}()
}
