package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/qemu"
	"mvdan.cc/sh/v3/syntax"
)

var runCommand = command{
	name:      "run",
	arguments: "[flags]",
	summary:   "boot Lagom in QEMU: self-tests, then the shell",
	details: `Run boots Lagom in QEMU, which runs its self-tests and then the shell.
At a terminal, Ctrl-] quits. Otherwise Ctrl-C interrupts the shell, and a
second one within two seconds quits.

The exit status is the shell's, 125 if the kernel panics or a self-test fails,
124 after a time-out, and 130 after quitting.

The kernel is built from the checkout that lagom came from, or the one that
$` + sourceVariable + ` names.`,
	declare: func(flags *flag.FlagSet) action {
		r := new(runner)
		r.declare(flags)
		return r.run
	},
}

// A runner carries out "lagom run".
type runner struct {
	bootFlags
	script    *string // nil without -c
	debug     bool
	printOnly bool

	terminal *terminal // nil unless the shell is interactive
	images   scratch
}

func (r *runner) declare(flags *flag.FlagSet) {
	r.bootFlags.declare(flags)
	flags.Func("c", "run shell `commands`, such as 'spin 2; ps', with only their output on stdout, and power off", func(text string) error {
		r.script = &text
		return nil
	})
	flags.BoolVar(&r.debug, "gdb", false, "start stopped, and print the command that attaches gdb")
	flags.BoolVar(&r.printOnly, "n", false, "build the image and print the QEMU command without running it")
}

func (r *runner) run(ctx context.Context, build builder, args []string) (int, error) {
	if len(args) > 0 {
		return 0, usageError{fmt.Errorf("unexpected argument %q; see \"lagom help run\"", args[0])}
	}
	if err := r.machine.Check(); err != nil {
		return 0, err
	}
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	ctx, quit := context.WithCancelCause(ctx)
	defer quit(nil)
	if r.script == nil {
		r.terminal = openTerminal(func() { quit(qemu.ErrInterrupted) })
	}
	if r.terminal != nil {
		defer r.terminal.restore()
	}

	defer r.images.remove()
	if err := r.prepare(ctx, build); err != nil {
		return 0, err
	}
	if r.printOnly {
		r.images.keep(r.machine.Image)
		_, err := fmt.Println(quote(r.machine.Command()...))
		return 0, err
	}
	return r.machine.Run(ctx, r.session(interrupts))
}

// prepare completes r.machine, and tells the user what is about to run.
func (r *runner) prepare(ctx context.Context, build builder) error {
	ctx, stop := cancelOn(ctx, os.Interrupt)
	defer stop()
	m := &r.machine
	path, kernel, err := r.images.add(ctx, build, recipe{m.Arch, r.tags, r.firstProgram()})
	if err != nil {
		return err
	}
	m.Image = path
	if err := m.Check(); err != nil {
		return err
	}
	if r.debug && m.Accel == qemu.Auto {
		m.Accel = qemu.TCG // where a breakpoint can be set before its address is mapped
	}
	choice, err := m.ChooseAccel(ctx, qemu.Trial{Kernel: kernel, Image: func() (string, error) {
		path, _, err := r.images.add(ctx, build, recipe{m.Arch, r.tags, shell(nil, "-c", "help")})
		return path, err
	}})
	if err != nil {
		return err
	}
	m.Accel = choice.Accel
	if r.script == nil || r.verbose {
		fmt.Fprintln(os.Stderr, r.banner(choice))
	}
	if r.debug {
		return r.awaitDebugger(kernel)
	}
	return nil
}

func (r *runner) firstProgram() abi.Command {
	dumb := []string{"TERM=dumb"}
	switch {
	case r.script != nil:
		return shell(dumb, "-c", *r.script)
	case r.terminal != nil:
		return shell(r.terminal.environment())
	}
	return shell(dumb)
}

func (r *runner) banner(choice qemu.Choice) string {
	m, cpus := r.machine, "CPUs"
	if m.CPUs == 1 {
		cpus = "CPU"
	}
	banner := fmt.Sprintf("lagom: %s, %d %s, %v, under %v", m.Arch, m.CPUs, cpus, m.Memory, choice.Accel)
	if choice.Reason != "" {
		banner += " (" + choice.Reason + ")"
	}
	if r.terminal != nil && !r.printOnly {
		banner += "; Ctrl-] quits"
	}
	return banner
}

// awaitDebugger makes the machine wait for gdb on a free port, and says how to attach.
func (r *runner) awaitDebugger(kernel string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("finding a port for gdb: %w", err)
	}
	address := listener.Addr().String()
	r.machine.Extra = append(r.machine.Extra, "-S", "-gdb", "tcp:"+address)
	gdb := "gdb"
	if runtime.GOOS == "linux" && string(r.machine.Arch) != runtime.GOARCH {
		gdb = "gdb-multiarch"
	}
	fmt.Fprintf(os.Stderr, "lagom: the machine waits for a debugger; attach with\n  %s\n", quote(gdb, "-ex", "target remote "+address, kernel))
	return listener.Close()
}

func (r *runner) session(interrupts <-chan os.Signal) qemu.Session {
	s := qemu.Session{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Interrupts: interrupts, Timeout: r.timeout,
		Loaded: r.images.remove, // so that not even SIGKILL leaves them behind
	}
	if r.terminal != nil {
		s.Stdin = r.terminal
	}
	if r.verbose {
		s.Log, s.QEMULog = os.Stderr, os.Stderr
	}
	if r.script == nil {
		s.Log = os.Stdout
	}
	return s
}

// quote writes a command as a shell reads it.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // fails only on a NUL, which no argument holds
	}
	return strings.Join(quoted, " ")
}
