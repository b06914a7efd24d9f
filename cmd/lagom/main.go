// Lagom runs Go programs and their tests on the Lagom unikernel, in QEMU. See "lagom help".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/lagom-os/lagom/qemu"
)

func main() { os.Exit(lagom(buildFromSource, os.Args[1:])) }

// A command is one of lagom's verbs.
type command struct {
	name, arguments, summary, details string

	order order

	// relaysSignals says that the action deals with the terminations. Otherwise they end its context.
	relaysSignals bool

	// declare adds the command's flags to a set, and returns what runs once they are parsed.
	declare func(*flag.FlagSet) action
}

// An action carries out a command and returns lagom's exit status.
type action func(ctx context.Context, build builder, args []string) (int, error)

var commands = []command{runCommand, testCommand, imageCommand, flashCommand, benchCommand, traceCommand, versionCommand}

// The statuses of lagom's own. Any other is the machine's.
const (
	statusFailed  = 1
	statusUsage   = 2
	statusTimeout = 124
	statusSignal  = 128 // plus the signal's number
)

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// lagom carries out a command line and returns the exit status.
func lagom(build builder, args []string) int {
	status, err := dispatch(build, args)
	if err == nil {
		return status
	}
	status = failureStatus(err)
	// Whoever sent a signal knows why, but not that the program outlasted it.
	if s, _ := errors.AsType[qemu.SignalError](err); status < statusSignal || s.Grace > 0 {
		fmt.Fprintln(os.Stderr, "lagom:", err)
	}
	return status
}

func failureStatus(err error) int {
	if s, ok := errors.AsType[qemu.SignalError](err); ok {
		return statusSignal + int(s.Signal)
	}
	switch {
	case errors.As(err, new(usageError)), errors.As(err, new(qemu.RangeError)):
		return statusUsage
	case errors.Is(err, qemu.ErrTimeout):
		return statusTimeout
	case errors.Is(err, syscall.EPIPE):
		return statusSignal + int(syscall.SIGPIPE)
	}
	return statusFailed
}

func dispatch(build builder, args []string) (int, error) {
	if len(args) == 0 {
		printOverview(os.Stderr)
		return statusUsage, nil
	}
	switch args[0] {
	case "help", "-h", "-help", "--help":
		return 0, help(args[1:])
	case "-version", "--version":
		args[0] = versionCommand.name
	}
	c, err := findCommand(args[0])
	if err != nil {
		return 0, err
	}
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := c.declare(flags)
	if args, err = c.order.arrange(flags, args[1:]); err == nil {
		err = flags.Parse(args)
	}
	if err == flag.ErrHelp {
		return 0, help([]string{c.name})
	} else if err != nil {
		return 0, usagef("%w; see \"lagom help %s\"", err, c.name)
	}

	// With SIGPIPE caught, a closed stdout is an error to return, and so is cleaned up after.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if c.relaysSignals {
		return act(context.Background(), build, flags.Args())
	}
	ctx, stop := cancelOn(context.Background(), terminations()...)
	defer stop()
	return act(ctx, build, flags.Args())
}

func findCommand(name string) (command, error) {
	for _, c := range commands {
		if c.name == name {
			return c, nil
		}
	}
	return command{}, usagef("unknown command %q; see \"lagom help\"", name)
}
