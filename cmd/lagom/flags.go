package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/qemu"
	sh "mvdan.cc/sh/v3/shell"
)

// guestFlags describe a machine and what it holds. Their names are none of go test's.
type guestFlags struct {
	machine qemu.Machine // its Arch is empty without -arch
	added   []string
	shared  []shareFlag
	env     []string

	mounts mounts // empty until mountShares
}

func (f *guestFlags) declare(flags *flag.FlagSet) {
	m := &f.machine
	*m = qemu.Machine{CPUs: qemu.DefaultCPUs, Memory: qemu.DefaultMemory, Accel: qemu.Auto}
	flags.Func("arch", "the `architecture`: amd64 or arm64 (default the ELF file's, else the host's)", parseInto(&m.Arch, image.ParseArch))
	flags.Func("cpus", fmt.Sprintf("the `number` of CPUs, 1 to %d (default %d)", qemu.MaxCPUs, m.CPUs), parseInto(&m.CPUs, parseCount))
	flags.Func("mem", fmt.Sprintf("the `size` of memory, such as 64M or 1G; a bare number is MiB (default %v)", m.Memory),
		parseInto(&m.Memory, qemu.ParseSize))
	flags.Func("accel", "the `accelerator`: tcg, kvm, hvf, or auto for a hypervisor if it works (default auto)",
		parseInto(&m.Accel, qemu.ParseAccel))
	flags.Func("append", "`words` for the kernel's boot line: selftest=off|NAME,..., sleep=carry|credit, goruntime=readonly|off, timers=fine, wake=early, idle=poll, ip=dhcp|ADDRESS/BITS,GATEWAY,DNS and watchdog=SECONDS|off", func(words string) error {
		m.BootLine = append(m.BootLine, strings.Fields(words)...)
		return nil
	})
	flags.Func("qemu", "more `flags` for QEMU, quoted as in a shell; with -icount, TCG has one thread", func(text string) error {
		text, err := typed.Commands(text)
		if err != nil {
			return err
		}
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
	flags.Func("share", "give the machine the host's `folder`, live and at the same path; with FOLDER:ro, read-only", func(text string) error {
		s, err := parseShare(text)
		f.shared = append(f.shared, s)
		return err
	})
	declareNetwork(flags, &m.Network)
	flags.Func("env", "set `NAME=VALUE` in the environment; NAME alone passes on the host's value", f.setEnv)
}

// mountShares checks the folders of -share, and gives each its place.
func (f *guestFlags) mountShares() error {
	for _, s := range f.shared {
		if err := f.mounts.add(s); err != nil {
			return fmt.Errorf("-share %v: %w", s, err)
		}
	}
	if n := len(f.mounts.shares); n > abi.MaxShares {
		return usagef("%d folders are shared, and the most is %d; share one that holds several", n, abi.MaxShares)
	}
	return nil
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

// parseInto makes a flag's setter from a parser. It drops spaces around the value,
// such as the CR that ends a line of a script from Windows.
func parseInto[T any](value *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*value, err = parse(strings.TrimSpace(text))
		return err
	}
}

// parseCount reads a decimal number. Package flag would take 010 for eight.
func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

func parseTimeout(text string) (time.Duration, error) {
	d, err := typed.Duration(text)
	if err == nil && d < 0 {
		return 0, errors.New("it cannot be negative; 0 is none")
	}
	return d, err
}

// borrowFlags gives flags some of those of "lagom run", each with its usage there
// unless another is given, and has them set r.
func borrowFlags(flags *flag.FlagSet, r *runner, usages map[string]string) {
	var all flag.FlagSet
	r.declare(&all)
	for name, usage := range usages {
		f := all.Lookup(name)
		flags.Var(f.Value, name, cmp.Or(usage, f.Usage))
	}
}
