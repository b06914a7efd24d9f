package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/image"
)

var testCommand = command{
	name:      "test",
	arguments: "[flags] PACKAGES [go test flags]",
	summary:   "go test, on Lagom",
	details: `Test is "go test" with each package's tests run on Lagom, in a machine of their
own. The output and the exit status are go test's, and so is every flag but
those below: -v, -run, -timeout, -tags and the rest.

The tests start in the package's directory and can read its files, its testdata
and its parents' testdata. They can write in /tmp, $HOME and the folders of
-share. Profiles, coverage and artifacts are put where go test puts them.`,
	order: flagsAmongOthers,
	declare: func(flags *flag.FlagSet) action {
		t := new(tester)
		t.declare(flags)
		return t.test
	},
}

// A tester carries out "lagom test". It leaves the work to go test, and has
// that start each test binary with "lagom run".
type tester struct {
	guestFlags
}

func (t *tester) test(_ context.Context, _ builder, args []string) (int, error) {
	m := &t.machine
	m.Arch = cmp.Or(m.Arch, image.Arch(runtime.GOARCH))
	if err := checkGoTestFlags(args); err != nil {
		return 0, usageError{err}
	}
	if err := m.Check(); err != nil {
		return 0, err
	}
	if err := t.mountShares(); err != nil { // once, and not in every package
		return 0, err
	}
	ports, err := takePorts(*m) // likewise
	if err != nil {
		return 0, err
	}
	ports.Close()
	if dir := os.Getenv(sourceVariable); dir != "" {
		os.Setenv(sourceVariable, absolute(dir)) // each test runs in its own directory
	}
	warnIfStale() // go test hides what lagom run says about a package that passes
	run, err := t.runCommand()
	if err != nil {
		return 0, err
	}
	goPath, err := image.GoCommand()
	if err != nil {
		return 0, err
	}

	// A guest's CPUs each want one of the host's, or tests that measure time fail.
	machines := max(1, runtime.GOMAXPROCS(0)/m.CPUs)
	if len(m.Network.Published) > 0 || m.Network.Uplink.Tap != "" {
		machines = 1 // a port or a device serves one at a time
	}
	ours := []string{"-exec=" + run, fmt.Sprint("-p=", machines)}
	cmd := exec.Command(goPath, slices.Concat([]string{"test"}, slices.Insert(args, chdirWords(args), ours...))...)
	cmd.Env = append(cmd.Environ(), image.Target(m.Arch)...)
	// Becoming the go command gives it lagom's signals, and lagom its status.
	return 0, fmt.Errorf("starting go test: %w", syscall.Exec(goPath, cmd.Args, cmd.Environ()))
}

// chdirWords returns how many words at the start of args are a -C, which must stay first.
func chdirWords(args []string) int {
	if len(args) == 0 {
		return 0
	}
	switch name, _, hasValue := splitFlag(args[0]); {
	case name != "C":
		return 0
	case hasValue:
		return 1
	}
	return min(2, len(args))
}

// checkGoTestFlags refuses at once what would fail in every package.
func checkGoTestFlags(args []string) error {
	for _, arg := range args {
		if endsFlags(arg) {
			break
		}
		switch name, value, _ := splitFlag(arg); {
		case value == "false":
		case name == "exec":
			return errors.New("-exec is how lagom test runs the tests; for more control use go test -exec 'lagom run FLAGS'")
		case name == "race", name == "msan", name == "asan":
			return fmt.Errorf("-%s needs cgo, which Lagom cannot run", name)
		case name == "fuzz":
			return errFuzz
		}
	}
	return nil
}

// runCommand returns the command that runs a test binary, in the quoting of
// go test's -exec. It must work in any directory.
func (t *tester) runCommand() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	m := t.machine
	words := []string{self, "run", "-arch=" + string(m.Arch), fmt.Sprint("-cpus=", m.CPUs), "-mem=" + m.Memory.String(), "-accel=" + string(m.Accel)}
	words = append(words, networkWords(m.Network)...)
	for _, word := range m.BootLine {
		words = append(words, "-append="+word)
	}
	for _, word := range m.Extra {
		words = append(words, "-qemu="+quote(word))
	}
	for _, setting := range t.env {
		words = append(words, "-env="+setting)
	}
	for _, s := range t.shared {
		s.dir = anchored(s.dir)
		words = append(words, "-share="+s.String())
	}
	for _, path := range t.added {
		switch _, err := os.Stat(path); {
		case err == nil && path == ".":
			path = absolute(path) // with a dot at its end it would ask for data
		case err == nil:
			path = anchored(path) // as it is, for the links that it passes through
		case !isImportPath(path):
			return "", fmt.Errorf("-add %s: %w", path, errors.Unwrap(err))
		}
		words = append(words, "-add="+path)
	}
	return quoteForGo(words)
}

// quoteForGo joins words as the go command splits them: it knows quotes, but no escapes.
func quoteForGo(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case !strings.ContainsAny(word, " \t\r\n"):
			quoted[i] = word
		case !strings.Contains(word, `'`):
			quoted[i] = `'` + word + `'`
		case !strings.Contains(word, `"`):
			quoted[i] = `"` + word + `"`
		default:
			return "", usagef("go test cannot pass on %s, which has a space and both kinds of quote", word)
		}
	}
	return strings.Join(quoted, " "), nil
}
