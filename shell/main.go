// Shell is Lagom's serial shell: an ordinary Go program, and the first that
// the kernel starts. The machine powers off when it exits.
//
// Usage:
//
//	shell [-c 'CMD; CMD']
//
// TERM=dumb says that input is a pipe, and COLUMNS and LINES give the console's size.
// The commands are described by help and in docs/shell.md.
package main

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/shell/internal/console"
)

const defaultWidth, defaultHeight = 80, 24

func main() {
	os.Exit(int(start(os.Args[1:])))
}

func start(args []string) status {
	k, err := systemKernel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shell:", err)
		return failure
	}
	scripted := len(args) == 2 && args[0] == "-c"
	if len(args) > 0 && !scripted {
		fmt.Fprintln(os.Stderr, "usage: shell [-c 'CMD; CMD']")
		return misuse
	}
	var keys io.Reader = os.Stdin
	if scripted {
		keys = strings.NewReader("") // stdin is left for programs
	}
	sh := newShell(k, allCommands(), console.NewInput(keys), os.Stdout, os.Stderr, dimension("COLUMNS", defaultWidth), dimension("LINES", defaultHeight))
	handle(syscall.SIGINT, sh.in.Interrupt)
	handle(syscall.SIGCHLD, sh.jobs.collect)
	signalled := make(chan status, len(relayed))
	for _, sig := range relayed {
		handle(syscall.Signal(sig), func() {
			if sh.relay(sig) {
				sh.in.Close()
				signalled <- bySignal + status(sig)
			}
		})
	}
	finished := make(chan status)
	go func() { finished <- sh.serveAny(args) }()
	select {
	case s := <-finished:
		if sh.jobs.closed() == 0 {
			return s
		}
		return <-signalled
	case s := <-signalled:
		return s
	}
}

// serveAny takes commands from wherever they come, until they end.
func (sh *shell) serveAny(args []string) status {
	switch {
	case len(args) > 0:
		return sh.runScript(args[1])
	case os.Getenv("TERM") == "dumb":
		return sh.servePipe()
	}
	return sh.serveTerminal()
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
