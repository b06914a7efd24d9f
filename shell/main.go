// Shell is Lagom's serial shell: an ordinary Go program, and the first that
// the kernel starts. The machine powers off when it exits.
//
// Usage:
//
//	shell [-c 'CMD; CMD']
//
// TERM=dumb says that input is a pipe, and COLUMNS gives the console's width.
// The commands are described by help and in docs/shell.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"github.com/lagom-os/lagom/shell/internal/console"
)

const defaultWidth = 80

func main() {
	os.Exit(int(start(os.Args[1:])))
}

func start(args []string) status {
	k, err := systemKernel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shell:", err)
		return failure
	}
	width, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err != nil || width <= 0 {
		width = defaultWidth
	}
	sh := newShell(k, os.Stdout, os.Stderr, width)

	if len(args) == 2 && args[0] == "-c" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		return sh.runScript(ctx, args[1])
	}
	if len(args) > 0 {
		fmt.Fprintln(os.Stderr, "usage: shell [-c 'CMD; CMD']")
		return misuse
	}

	in := console.NewInput(os.Stdin)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		for range interrupts {
			in.Interrupt()
		}
	}()
	if os.Getenv("TERM") == "dumb" {
		return sh.servePipe(in)
	}
	return sh.serveTerminal(in)
}
