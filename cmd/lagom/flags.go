package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lagom-os/lagom/boot/image"
	"github.com/lagom-os/lagom/qemu"
	sh "mvdan.cc/sh/v3/shell"
)

// bootFlags are the flags of any command that boots a machine.
type bootFlags struct {
	machine qemu.Machine // its Arch is empty without -arch
	tags    []string
	added   []string
	env     []string
	timeout time.Duration
	verbose bool
}

func (f *bootFlags) declare(flags *flag.FlagSet) {
	m := &f.machine
	*m = qemu.Machine{Memory: qemu.DefaultMemory, Accel: qemu.Auto}
	flags.Func("arch", "the `architecture`: amd64 or arm64 (default the ELF file's, else the host's)", parseInto(&m.Arch, image.ParseArch))
	flags.IntVar(&m.CPUs, "cpus", qemu.DefaultCPUs, fmt.Sprintf("the `number` of CPUs, 1 to %d", qemu.MaxCPUs))
	flags.Func("mem", fmt.Sprintf("the `size` of memory, such as 64M or 1G; a bare number is MiB (default %v)", m.Memory),
		parseInto(&m.Memory, qemu.ParseSize))
	flags.Func("accel", "the `accelerator`: tcg, kvm, hvf, or auto for a hypervisor if it works (default auto)",
		parseInto(&m.Accel, qemu.ParseAccel))
	flags.Func("timeout", "fail if the machine runs for longer than this `duration`, such as 30s (default none)",
		parseInto(&f.timeout, parseTimeout))
	flags.Func("append", "`words` for the kernel's boot line: selftest=off|NAME,... and sleep=carry|credit", func(words string) error {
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
	flags.Func("tags", "a comma-separated `list` of build tags for the kernel and the packages", func(list string) error {
		f.tags = append(f.tags, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
		return nil
	})
	flags.BoolVar(&f.verbose, "v", false, "show on stderr the boot log that a program or -c hides, and what QEMU says")
}

func (f *bootFlags) setEnv(setting string) error {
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
func (f *bootFlags) environment(defaults ...string) []string {
	var env []string
	for _, setting := range slices.Concat(defaults, f.env) {
		name, _, _ := strings.Cut(setting, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), setting)
	}
	return env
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
