package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/internal/image"
	"github.com/lagom-os/lagom/qemu"
	sh "mvdan.cc/sh/v3/shell"
)

// guestFlags describe a machine and what it holds. Their names are none of go test's.
type guestFlags struct {
	machine qemu.Machine // its Arch is empty without -arch
	added   []string
	env     []string
}

func (f *guestFlags) declare(flags *flag.FlagSet) {
	m := &f.machine
	*m = qemu.Machine{Memory: qemu.DefaultMemory, Accel: qemu.Auto}
	flags.Func("arch", "the `architecture`: amd64 or arm64 (default the ELF file's, else the host's)", parseInto(&m.Arch, image.ParseArch))
	flags.IntVar(&m.CPUs, "cpus", qemu.DefaultCPUs, fmt.Sprintf("the `number` of CPUs, 1 to %d", qemu.MaxCPUs))
	flags.Func("mem", fmt.Sprintf("the `size` of memory, such as 64M or 1G; a bare number is MiB (default %v)", m.Memory),
		parseInto(&m.Memory, qemu.ParseSize))
	flags.Func("accel", "the `accelerator`: tcg, kvm, hvf, or auto for a hypervisor if it works (default auto)",
		parseInto(&m.Accel, qemu.ParseAccel))
	flags.Func("append", "`words` for the kernel's boot line: selftest=off|NAME,..., sleep=carry|credit, timers=fine and wake=early", func(words string) error {
		m.BootLine = append(m.BootLine, strings.Fields(words)...)
		return nil
	})
	flags.Func("qemu", "more `flags` for QEMU, quoted as in a shell; with -icount, TCG has one thread", func(text string) error {
		words, err := sh.Fields(text, nil)
		m.Extra = append(m.Extra, words...)
		return err
	})
	flags.Func("add", "pack the file or directory at `path`, or a main package or static executable as /bin/NAME", func(path string) error {
		if path == "" {
			return errors.New("want a path")
		}
		f.added = append(f.added, path)
		return nil
	})
	flags.Func("env", "set `NAME=VALUE` in the environment; NAME alone passes on the host's value", f.setEnv)
}

func (f *guestFlags) setEnv(setting string) error {
	name, value, set := strings.Cut(setting, "=")
	if name == "" {
		return errors.New("want NAME=VALUE or NAME")
	}
	if !set {
		value, set = os.LookupEnv(name)
	}
	if set {
		f.env = append(f.env, name+"="+value)
	}
	return nil
}

// environment returns defaults and then the settings of -env. Of two with one name, the later stays.
func (f *guestFlags) environment(defaults ...string) []string {
	var env []string
	for _, setting := range slices.Concat(defaults, f.env) {
		name, _, _ := strings.Cut(setting, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), setting)
	}
	return env
}

// splitFlag takes apart -name=value or --name=value. The name is empty if arg is no flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
}

// endsFlags reports whether go test leaves all that follows arg to the test binary.
func endsFlags(arg string) bool { return arg == "--" || arg == "-args" || arg == "--args" }

// ownFlagsFirst reorders args so that parsing them takes the flags of the set,
// wherever they are, and leaves the rest as arguments. Each of those flags
// must take a value.
func ownFlagsFirst(flags *flag.FlagSet, args []string) []string {
	var own, others []string
	for len(args) > 0 && !endsFlags(args[0]) {
		words := 1
		switch name, _, hasValue := splitFlag(args[0]); {
		case name == "h" || name == "help":
			return args[:1]
		case flags.Lookup(name) == nil:
			others = append(others, args[0])
		case hasValue:
			own = append(own, args[0])
		case len(args) == 1:
			return args // for Parse to say that the value is missing
		default:
			own, words = append(own, args[:2]...), 2
		}
		args = args[words:]
	}
	return slices.Concat(own, []string{"--"}, others, args)
}

// parseInto makes a flag's setter from a parser.
func parseInto[T any](value *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*value, err = parse(text)
		return err
	}
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return 0, errors.New("want a duration such as 30s or 2m, or 0 for none")
	}
	return timeout, nil
}
