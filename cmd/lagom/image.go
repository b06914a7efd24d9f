package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/cmd/lagom/internal/disk"
	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/internal/typed"
)

var imageCommand = command{
	name:      "image",
	arguments: "[flags] -o FILE [PROGRAM [ARG...]]",
	summary:   "make an image that boots a real machine",
	details: `Image writes a disk image for "lagom flash". For amd64 it boots under UEFI and
legacy BIOS, and making it takes GRUB. For arm64 it boots under UEFI with a
device tree; -format linux writes an Image for U-Boot or a board's own loader.

The machine runs what "lagom run" would: PROGRAM with its arguments, or the
self-tests and then the commands of -c or the shell. The log and all output go to
the serial port and the screen. Input comes from that port or a PC's PS/2 keyboard.

When PROGRAM or the commands end, a machine with a screen stays on so that it
can be read, unless the commands include poweroff. Any other powers off.`,
	declare: func(flags *flag.FlagSet) action {
		m := new(imager)
		m.declare(flags)
		return m.run
	},
}

// An imager carries out "lagom image".
type imager struct {
	guest  runner // it says what the image holds, and is never run
	output string
	linux  bool // an Image, and not a disk
}

func (m *imager) declare(flags *flag.FlagSet) {
	borrowFlags(flags, &m.guest, map[string]string{
		"add": "", "append": "", "arch": "", "env": "", "gcflags": "", "ldflags": "", "tags": "",
		"c": "run shell `commands`, such as 'info; latency -q -D 60', after the self-tests",
	})
	flags.StringVar(&m.output, "o", "", "the `file` to write")
	flags.Func("format", "the `format`: disk, or for arm64 linux (default disk)", parseInto(&m.linux, isLinuxFormat))
}

func isLinuxFormat(name string) (bool, error) {
	name = strings.ToLower(name)
	if name != "disk" && name != "linux" {
		return false, errors.New("want disk or linux")
	}
	return name == "linux", nil
}

func (m *imager) run(ctx context.Context, build builder, args []string) (int, error) {
	ctx, stop := cancelOn(ctx, os.Interrupt)
	defer stop()
	if m.output == "" {
		return 0, usagef("name the file to write with -o, before any PROGRAM; see \"lagom help image\"")
	}
	if err := m.guest.choose(args); err != nil {
		return 0, err
	}
	if flag := m.guest.resultFlag(); flag != "" {
		return 0, usagef("%s writes a file, and a real machine has no host to keep it on", flag)
	}
	settings, err := m.settings()
	if err != nil {
		return 0, err
	}
	if arch := m.guest.machine.Arch; m.linux && arch != image.ARM64 {
		return 0, usagef("-format linux is for arm64, not %s", arch)
	}
	file, err := output.Check(m.output, imageOutput, m.guest.inputs()...)
	if err != nil {
		return 0, err
	}
	write, err := m.format(ctx)
	if err != nil {
		return 0, err
	}
	kernel, err := m.kernel(ctx, build, settings)
	if err != nil {
		return 0, err
	}
	return 0, file.Write(ctx, func(f *os.File) error { return write(f, kernel) })
}

func (m *imager) settings() (image.Settings, error) {
	s := image.Settings{BootLine: m.guest.machine.BootLine, KeepScreen: !m.guest.interactive()}
	if m.guest.script == nil {
		return s, nil
	}
	// A mistake here would otherwise show only after flashing and booting.
	source, err := typed.Commands(*m.guest.script)
	if err != nil {
		return s, usagef("-c: %w", err)
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(source), "-c")
	if err != nil {
		return s, usageError{err}
	}
	s.KeepScreen = !slices.ContainsFunc(slices.Collect(syntax.Preorder(script)), func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		return ok && len(call.Args) > 0 && call.Args[0].Lit() == "poweroff"
	})
	return s, nil
}

// format returns what writes a kernel in the form that was asked for.
func (m *imager) format(ctx context.Context) (write func(f *os.File, kernel []byte) error, err error) {
	if m.linux {
		return func(f *os.File, kernel []byte) error {
			_, err := f.Write(kernel)
			return err
		}, nil
	}
	loader, err := disk.NewLoader(ctx, m.guest.machine.Arch)
	if err != nil {
		return nil, err
	}
	return loader.Write, nil
}

// kernel builds the file that the machine's loader starts.
func (m *imager) kernel(ctx context.Context, build builder, settings image.Settings) ([]byte, error) {
	m.guest.machine.Memory = layout.MaxImage
	contents, err := m.guest.recipe(ctx)
	if err != nil {
		return nil, err
	}
	if dir := contents.first.Dir; m.guest.interactive() { // the screen, or whatever is on the serial port, is a terminal
		contents.first = shell(dir, m.guest.environment(dir))
	}
	var packed bytes.Buffer
	if _, err := build(ctx, contents, &packed); err != nil {
		return nil, err
	}
	return image.Standalone(contents.arch, packed.Bytes(), settings)
}
