package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/job"
	"github.com/lagom-os/lagom/qemu/relay"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"
)

var runCommand = command{
	name:      "run",
	arguments: "[flags] [PROGRAM [ARG...]]",
	summary:   "run a program on Lagom in QEMU, or the shell",
	details: `Run boots Lagom in QEMU and runs PROGRAM: a Go package, PACKAGE@VERSION or Go
files as for "go run", or a static ELF file. It gets lagom's input, output and
working directory, but of the host's files and environment only those of -add,
-share and -env. It can write in /tmp, /dev/shm and $HOME, which end with the
machine, and in the folders of -share. Its network is only loopback, unless
-publish lets the host call it, or -net gives it a way out.

Ctrl-C interrupts it, and a second one within two seconds quits. It also gets
lagom's SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2. Ctrl-Z stops the machine.

Without PROGRAM, Lagom runs its self-tests and then the shell. At a terminal,
Ctrl-] quits.

The exit status is the program's, 125 if the kernel panics or a self-test fails,
124 after a time-out, and 130 after quitting. A time-out says what each CPU was
doing, and sends SIGQUIT for the program's goroutines.

The kernel is built from the source code within lagom, or from the checkout
that $` + sourceVariable + ` names.`,
	relaysSignals: true,
	declare: func(flags *flag.FlagSet) action {
		r := new(runner)
		r.declare(flags)
		return r.run
	},
}

// defaultGrace is over before that of "docker stop", which then sends SIGKILL.
const defaultGrace = 5 * time.Second

// A runner carries out "lagom run".
type runner struct {
	guestFlags
	tags      []string
	goFlags   []string // -gcflags and -ldflags, as go build takes them
	timeout   time.Duration
	grace     time.Duration
	verbose   bool
	script    *string // nil without -c
	debug     bool
	printOnly bool
	tracePath string

	program  *program  // nil if the shell runs
	args     []string  // the program's
	terminal *terminal // nil unless the shell is interactive
	images   scratch
	ports    *relay.Relay
	results  results
}

func (r *runner) declare(flags *flag.FlagSet) {
	r.guestFlags.declare(flags)
	flags.Func("timeout", "fail if the machine runs for longer than this `duration`, such as 30s (default none)",
		parseInto(&r.timeout, parseTimeout))
	r.grace = defaultGrace
	flags.Func("grace", fmt.Sprintf("end the machine if the program runs for this `duration` after SIGTERM or SIGHUP (default %v)", r.grace),
		parseInto(&r.grace, parseTimeout))
	flags.Func("tags", "a comma-separated `list` of build tags for the kernel and the packages", func(list string) error {
		r.tags = append(r.tags, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
		return nil
	})
	for name, tool := range map[string]string{"gcflags": "compiler", "ldflags": "linker"} {
		flags.Func(name, "`arguments` for the "+tool+", as for \"go build\"; they apply to PROGRAM and the packages of -add", func(arguments string) error {
			r.goFlags = append(r.goFlags, "-"+name+"="+arguments)
			return nil
		})
	}
	flags.BoolVar(&r.verbose, "v", false, "show on stderr the kernel's log, which a program or -c hides, and what QEMU says")
	flags.Func("c", "run shell `commands`, such as 'spin 2; ps', with only their output on stdout, and power off", func(text string) error {
		r.script = &text
		return nil
	})
	flags.StringVar(&r.tracePath, "trace", "", "trace the scheduler, and write the dump to `file` for \"lagom trace\"")
	flags.BoolVar(&r.debug, "gdb", false, "start stopped, and print the command that attaches gdb")
	flags.BoolVar(&r.printOnly, "n", false, "build the image and print the QEMU command without running it")
}

func (r *runner) run(ctx context.Context, build builder, args []string) (status int, err error) {
	if err := r.choose(args); err != nil {
		return 0, err
	}
	if err := r.machine.Check(); err != nil {
		return 0, err
	}
	if err := r.mountShares(); err != nil {
		return 0, err
	}
	if r.printOnly {
		if err := checkPrintable(r.machine.Network); err != nil {
			return 0, err
		}
	}
	if r.ports, err = takePorts(r.machine); err != nil {
		return 0, err
	}
	defer r.ports.Close()
	var traceFile *output.File
	if r.tracePath != "" {
		if traceFile, err = output.Check(r.tracePath, dumpOutput, append(r.inputs(), output.Stdin)...); err != nil {
			return 0, fmt.Errorf("-trace: %w", err)
		}
	}
	signals, stop := programSignals()
	defer stop()
	ctx, quit := context.WithCancelCause(ctx)
	defer quit(nil)
	if startedByGoTest(r.args) {
		terminateWithParent(ctx, signals)
	}
	if r.interactive() {
		r.terminal = openTerminal(func() { quit(qemu.SignalError{Signal: syscall.SIGINT}) })
	}
	if r.terminal != nil {
		defer r.terminal.close()
	}

	defer r.images.remove()
	defer func() { err = errors.Join(err, r.results.deliver()) }()
	if err := r.redirectResults(); err != nil {
		return 0, err
	}
	if err := r.prepare(ctx, build); err != nil {
		return 0, err
	}
	if r.printOnly {
		r.images.keep(r.machine.Image)
		r.results = results{} // the command needs the scratch folder too
		_, err := fmt.Println(quote(r.machine.Command()...))
		return 0, err
	}
	if traceFile != nil {
		return runTraced(ctx, r.machine, r.session(signals), traceFile)
	}
	return r.machine.Run(ctx, r.session(signals))
}

// choose settles what runs first, and on which architecture.
func (r *runner) choose(args []string) error {
	m := &r.machine
	if len(args) > 0 {
		if r.script != nil {
			return usagef("-c runs the shell, so %s cannot run too; pack it with -add and name it in the commands", args[0])
		}
		p, rest, err := findProgram(args)
		if err == nil && p.isTest() {
			rest, err = testArguments(rest)
		}
		if err != nil {
			return err
		}
		r.program, r.args = &p, rest
		if p.isTest() && r.timeout == 0 && !r.debug {
			r.timeout = testTimeout(rest)
		}
		m.Arch = cmp.Or(m.Arch, p.arch)
		m.BootLine = append([]string{"selftest=off"}, m.BootLine...) // the later word wins
	}
	if r.tracePath != "" {
		m.BootLine = append(m.BootLine, abi.TraceWord)
	}
	m.Arch = cmp.Or(m.Arch, image.Arch(runtime.GOARCH))
	return nil
}

// resultFlag returns a flag with which the program, if it is a test, asks for a result, or "".
func (r *runner) resultFlag() string {
	if r.program == nil || !r.program.isTest() {
		return ""
	}
	return resultFlag(r.args)
}

// redirectResults has a test write its results where it can.
func (r *runner) redirectResults() error {
	if r.resultFlag() == "" {
		return nil
	}
	args, err := r.results.redirect(r.args, &r.mounts)
	if err != nil {
		return err
	}
	// The go command sets this too, for the programs that a test starts.
	if dir := testArgs(r.args).value("gocoverdir"); dir != "" && dir == os.Getenv("GOCOVERDIR") {
		r.env = append([]string{"GOCOVERDIR=" + args.value("gocoverdir")}, r.env...)
	}
	r.args = args
	return nil
}

// inputs returns the paths that the command line names for the image.
func (r *runner) inputs() []string {
	if p := r.program; p != nil {
		return slices.Concat(r.added, p.packages, []string{p.origin})
	}
	return slices.Clone(r.added)
}

// interactive reports whether the shell takes its commands from the user.
func (r *runner) interactive() bool { return r.program == nil && r.script == nil }

// prepare completes r.machine, and tells the user what is about to run.
func (r *runner) prepare(ctx context.Context, build builder) error {
	ctx, stop := cancelOnAny(ctx)
	defer stop()
	m := &r.machine
	m.Shares = r.mounts.forQEMU()
	contents, err := r.recipe(ctx)
	if err != nil {
		return err
	}
	if r.debug && m.Accel == qemu.Auto {
		m.Accel = qemu.TCG // where a breakpoint can be set before its address is mapped
	}
	contents.direct = m.LoadsDirectly() && !r.printOnly && !r.debug // a printed command is there to be changed
	pack := func() (err error) {
		contents.swaps = m.NeedsSwaps()
		if m.Image, m.Kernel, err = r.images.add(ctx, build, contents); err != nil {
			return err
		}
		return m.Check()
	}
	if err := pack(); err != nil {
		return err
	}
	choice, err := m.ChooseAccel(ctx, r.images.trial(ctx, build, m.Kernel, m.Arch, r.tags))
	if err != nil {
		return err
	}
	m.Accel = choice.Accel
	if m.NeedsSwaps() != contents.swaps { // the image was for a hypervisor, which does not work
		if err := pack(); err != nil {
			return err
		}
	}
	if r.interactive() || r.verbose {
		fmt.Fprintln(os.Stderr, r.banner(choice))
	}
	if r.debug {
		return r.awaitDebugger(ctx, m.Kernel)
	}
	return nil
}

// recipe gathers what the image holds.
func (r *runner) recipe(ctx context.Context) (recipe, error) {
	dir, err := os.Getwd()
	if err != nil {
		return recipe{}, fmt.Errorf("finding the working directory: %w", err)
	}
	if len(r.mounts.shares) > 0 {
		r.mounts.keepLinks(dir) // it may lead into one
	}
	c := newCargo(dir, r.machine.Memory, r.program)
	c.mounts = r.mounts
	for _, path := range r.added {
		if err := c.add(ctx, path); err != nil {
			return recipe{}, fmt.Errorf("-add %s: %w", path, err)
		}
	}
	if r.program != nil && r.program.isTest() {
		if err := c.addTestFiles(ctx, dir); err != nil {
			return recipe{}, err
		}
		if err := r.results.addCoverageInputs(ctx, c); err != nil {
			return recipe{}, fmt.Errorf("packing what -cover needs: %w", err)
		}
	}
	if len(r.goFlags) > 0 && !slices.ContainsFunc(c.programs, program.isPackage) {
		name, _, _ := splitFlag(r.goFlags[0])
		return recipe{}, usagef("-%s is for Go packages, and neither PROGRAM nor -add names one", name)
	}
	return recipe{
		arch: r.machine.Arch, tags: r.tags, goFlags: r.goFlags, first: r.firstCommand(dir),
		programs: c.programs, files: r.mounts.arrange(c.files), shares: r.mounts.forKernel(),
		certificates: r.machine.Network.Uplink.Exists(), dhcp: r.machine.WantsDHCP(),
	}, nil
}

func (r *runner) firstCommand(dir string) abi.Command {
	switch p := r.program; {
	case p != nil:
		return abi.Command{Dir: dir, Path: p.path(), Args: append([]string{p.path()}, r.args...), Env: r.environment(dir), Affinity: abi.AnyCPU}
	case r.script != nil:
		return shell(dir, r.environment(dir, "TERM=dumb"), "-c", *r.script)
	case r.terminal != nil:
		return shell(dir, r.environment(dir, r.terminal.environment()...))
	}
	return shell(dir, r.environment(dir, "TERM=dumb"))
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

func (r *runner) session(signals <-chan os.Signal) qemu.Session {
	s := qemu.Session{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Signals: signals, Grace: r.grace, Timeout: r.timeout, Relay: r.ports,
		Loaded: r.images.remove, // so that not even SIGKILL leaves them behind
	}
	if info, err := os.Stdin.Stat(); err == nil {
		s.StdinIsDevice = info.Mode()&os.ModeCharDevice != 0
	}
	if term.IsTerminal(unix.Stdin) {
		s.Stdin = job.Keyboard{}
	}
	if r.terminal != nil {
		s.Stdin = r.terminal
	} else if r.interactive() {
		s.Stdin = asUTF8(s.Stdin) // a script
	}
	if r.verbose {
		s.Log, s.QEMULog = os.Stderr, os.Stderr
	}
	if r.interactive() {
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
