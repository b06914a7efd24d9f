package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/lagom/internal/bench"
	"github.com/lagom-os/lagom/cmd/lagom/internal/profile"
	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/output"
)

var benchCommand = command{
	name:      "bench",
	arguments: "[flags]",
	summary:   "measure Lagom, and Linux beside it",
	details: `Bench measures latencies and counts instructions in QEMU, and prints a table
with a target for each row. With -linux it runs the same program on that kernel
too, in turns with Lagom. A missed target does not change the exit status.
A verdict needs all runs to agree, and three of them if the host's clock counts.
The rows named off and worst take minutes: they run only if -run matches them, and once.

With -profile it counts every instruction that Lagom's kernel executes for the
rows of -run, by default those named switch, for "go tool pprof".`,
	declare: func(flags *flag.FlagSet) action {
		b := &bencher{runs: 5}
		b.declare(flags)
		return func(ctx context.Context, build builder, args []string) (int, error) {
			if err := b.check(flags); err != nil {
				return 0, usageError{err}
			}
			ctx, stop := cancelOn(ctx, os.Interrupt)
			defer stop()
			return 0, b.run(ctx, build)
		}
	},
}

// A bencher carries out "lagom bench".
type bencher struct {
	bench.Rig
	guest runner // it holds the flags that run has too, and is never run
	rows  []bench.Row
	runs  int

	json, benchstat     bool
	svg, profile, saved string // paths, or ""

	svgFile, profileFile *output.File // nil without their flags
	source               image.Source
}

func (b *bencher) declare(flags *flag.FlagSet) {
	borrowFlags(flags, &b.guest, map[string]string{
		"arch":   "the `architecture`: amd64 or arm64 (default the Linux kernel's, else the host's)",
		"accel":  "the `accelerator` for the times: tcg, kvm, hvf, or auto for a hypervisor if it works (default auto)",
		"append": "`words` for Lagom's boot line, such as sleep=carry",
		"tags":   "a comma-separated `list` of build tags for the kernel",
	})
	flags.StringVar(&b.Linux, "linux", "", "also measure the Linux kernel in this `file`")
	flags.Func("run", "only the rows whose names match this `regexp`", parseInto(&b.rows, bench.Select))
	flags.Func("count", fmt.Sprintf("the `number` of runs of each kernel (default %d)", b.runs), parseInto(&b.runs, parseCount))
	flags.BoolVar(&b.json, "json", false, "print the results in JSON, for -read, instead of the table")
	flags.BoolVar(&b.benchstat, "benchstat", false, "print the results for benchstat, instead of the table")
	flags.StringVar(&b.svg, "svg", "", "also draw the distributions of latency in this `file`")
	flags.StringVar(&b.saved, "read", "", "measure nothing, and take the results from this `file` of -json's")
	flags.StringVar(&b.profile, "profile", "", "write a profile of Lagom's kernel to this `file`, instead of measuring")
}

// benchConflicts lists, for a flag, those that it would have to ignore.
var benchConflicts = map[string][]string{
	"json":    {"benchstat"},
	"read":    {"accel", "append", "arch", "count", "linux", "profile", "run", "tags"},
	"profile": {"benchstat", "count", "json", "linux", "svg"},
}

// check finds the mistakes in a command line, and settles the rows.
func (b *bencher) check(flags *flag.FlagSet) (err error) {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, others := range benchConflicts {
		for _, other := range others {
			if given[name] && given[other] {
				return fmt.Errorf("-%s does not go with -%s", other, name)
			}
		}
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("bench takes no arguments; to choose rows, use -run %s", quote(flags.Arg(0)))
	case b.runs < 1:
		return fmt.Errorf("-count %d: want at least 1", b.runs)
	case b.rows == nil && b.profile != "":
		b.rows, err = bench.Select("^switch/")
	case b.rows == nil:
		b.rows = bench.Usual()
	case b.profile != "":
		b.rows, err = bench.Profilable(b.rows)
	case b.svg != "" && !bench.Drawable(b.rows):
		err = bench.ErrNothingToDraw
	}
	return err
}

func (b *bencher) run(ctx context.Context, build builder) (err error) {
	if err := b.checkOutputs(); err != nil {
		return err
	}
	if b.saved != "" {
		return b.presentSaved(ctx)
	}
	b.Machine = b.guest.machine
	if err := b.chooseArch(); err != nil {
		return err
	}
	if err := b.Machine.Check(); err != nil {
		return err
	}
	if b.Dir, err = os.MkdirTemp("", "lagom-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.Dir)
	if err := b.compile(ctx); err != nil {
		return err
	}
	if b.profile != "" {
		return b.writeProfile(ctx)
	}
	if err := b.chooseAccel(ctx, build); err != nil {
		return err
	}
	var bar stepBar
	results, err := b.Measure(ctx, b.rows, b.runs, bar.show)
	bar.clear()
	if results.Empty() {
		return err
	}
	// What was measured before an error or an interrupt is still shown. Another signal ends that too.
	ctx, stop := cancelOnAny(context.WithoutCancel(ctx))
	defer stop()
	return cmp.Or(err, b.present(ctx, results))
}

func (b *bencher) checkOutputs() (err error) {
	if b.profile != "" {
		if b.profileFile, err = output.Check(b.profile, profileOutput); err != nil {
			return fmt.Errorf("-profile: %w", err)
		}
	}
	if b.svg != "" {
		if b.svgFile, err = output.Check(b.svg, latencyOutput, b.saved, b.Linux); err != nil {
			return fmt.Errorf("-svg: %w", err)
		}
		if b.svgFile.IsStdout() && (b.json || b.benchstat) {
			return usagef("-svg %s is the standard output, where the results go", b.svg)
		}
	}
	return nil
}

func (b *bencher) chooseArch() error {
	m := &b.Machine
	if b.Linux != "" {
		arch, err := bench.LinuxArch(b.Linux)
		m.Arch = cmp.Or(m.Arch, arch)
		if err == nil && arch != m.Arch {
			err = fmt.Errorf("it is a kernel for %s, and -arch is %s", arch, m.Arch)
		}
		if err != nil {
			return fmt.Errorf("-linux %s: %w", b.Linux, err)
		}
	}
	m.Arch = cmp.Or(m.Arch, image.Arch(runtime.GOARCH))
	return nil
}

func (b *bencher) compile(ctx context.Context) (err error) {
	warnIfStale()
	if b.source, err = findSource(); err != nil {
		return err
	}
	if b.Kernel, err = b.source.Kernel(ctx, b.Machine.Arch, b.guest.tags...); err != nil {
		return err
	}
	b.Others = map[trial.Child][]byte{}
	for _, child := range bench.Programs(b.rows) {
		if b.Others[child], err = b.source.Program(ctx, b.Machine.Arch, child.Package); err != nil {
			return err
		}
	}
	b.Guest, err = b.source.Program(ctx, b.Machine.Arch, "./cmd/bench")
	return err
}

func (b *bencher) chooseAccel(ctx context.Context, build builder) error {
	var images scratch
	defer images.remove()
	choice, err := b.Machine.ChooseAccel(ctx, images.trial(ctx, build, b.Kernel.ELF(), b.Machine.Arch, b.guest.tags))
	b.Machine.Accel = choice.Accel
	return err
}

func (b *bencher) presentSaved(ctx context.Context) error {
	file, err := os.Open(b.saved)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(asUTF8(file))
	if err != nil {
		return err
	}
	results, err := bench.Read(text)
	if err != nil {
		return fmt.Errorf("-read %s: %w", b.saved, err)
	}
	return b.present(ctx, results)
}

func (b *bencher) present(ctx context.Context, results *bench.Results) error {
	write := results.WriteTable
	switch {
	case b.json:
		write = results.WriteJSON
	case b.benchstat:
		write = results.WriteBenchstat
	}
	err := write(beside(b.svgFile))
	if b.svgFile != nil {
		err = errors.Join(err, b.svgFile.Write(ctx, func(f *os.File) error { return results.WriteSVG(f) }))
	}
	return err
}

func (b *bencher) writeProfile(ctx context.Context) error {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("go env GOROOT: %w", err)
	}
	sources := profile.Sources{Lagom: absolute(b.source.Dir), Standard: filepath.Join(strings.TrimSpace(string(root)), "src")}
	p, err := profile.New(b.Kernel.ELF(), sources)
	if err != nil {
		return err
	}
	var bar stepBar
	tallies, err := b.Profile(ctx, b.rows, p, bar.show)
	bar.clear()
	if err != nil {
		return err
	}
	for _, tally := range tallies {
		fmt.Fprintln(beside(b.profileFile), tally)
	}
	return b.profileFile.Write(ctx, func(f *os.File) error { return p.Write(f) })
}
