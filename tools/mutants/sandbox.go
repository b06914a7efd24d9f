package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/fault"
)

// These end a test that hangs. The explorer's time includes a build.
const (
	guestPatience = 20 * time.Second
	hostPatience  = 2 * time.Minute
)

// A sandbox is a directory with a copy of the checkout, and the programs built
// from that. A build overlay would not do: the explorer reads the source itself.
type sandbox struct{ dir string }

func (s sandbox) source(path string) string  { return filepath.Join(s.dir, "source", path) }
func (s sandbox) program(name string) string { return filepath.Join(s.dir, name) }

// fill copies a checkout, but for its history and what has been built in it.
func (s sandbox) fill(checkout string) error {
	tree := os.DirFS(checkout)
	return fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "build", "dist"}, path):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(s.source(path), 0o777)
		case !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(tree, path)
		if err != nil {
			return err
		}
		return os.WriteFile(s.source(path), content, 0o666)
	})
}

// command builds t, and returns the command that runs it.
func (s sandbox) command(ctx context.Context, t fault.Test) ([]string, error) {
	binary := s.program(filepath.Base(t.Dir) + t.Arch + ".test")
	compile := []string{"test", "-c", "-vet=off", "-tags=boot", "-o", binary, "./" + t.Dir}
	run := append([]string{binary, "-test.v", "-test.failfast", "-test.run=^" + t.Name + "$"}, strings.Fields(t.Arguments)...)
	switch {
	case t.Arch == "":
		return append(run, "-test.timeout="+hostPatience.String()), s.build(ctx, nil, compile...)
	case t.Dir == fault.BootTests: // which would also fail if the kernel did not build
		_, err := image.Source{Dir: s.source(".")}.Kernel(ctx, image.Arch(t.Arch))
		return run, errors.Join(err, s.build(ctx, nil, compile...))
	}
	lagom, err := s.lagom(ctx)
	machine := []string{lagom, "run", "-arch", t.Arch, "-accel", "tcg", "-timeout", guestPatience.String(), "-qemu", t.Machine}
	if t.CPUs != 0 {
		machine = append(machine, "-cpus", strconv.Itoa(t.CPUs))
	}
	return append(machine, run...), errors.Join(err, s.build(ctx, image.Target(image.Arch(t.Arch)), compile...))
}

// run returns how t fails, or "" if it passes. An error means that it did neither.
func (s sandbox) run(ctx context.Context, t fault.Test) (failure string, err error) {
	args, err := s.command(ctx, t)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = s.source(t.Dir)
	cmd.Env = append(cmd.Environ(), "LAGOM_SOURCE="+s.source("."), "RAPID_SEED=1", "RAPID_SHRINKTIME=0s", "RAPID_NOFAILFILE=true")
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return "", err
	}
	return judge(t, err == nil, string(output))
}

// lagom returns the path of the command, which it builds the first time.
func (s sandbox) lagom(ctx context.Context) (string, error) {
	path := s.program("lagom")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, s.build(ctx, nil, "build", "-o", path, "./cmd/lagom")
}

func (s sandbox) build(ctx context.Context, env []string, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = s.source(".")
	cmd.Env = append(cmd.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("it does not build: %w\n%s", err, output)
	}
	return nil
}

// symptoms show that a test ran and failed, the most telling first. A kernel
// that does not build, or a QEMU that does not start, has none of them.
var symptoms = []*regexp.Regexp{
	regexp.MustCompile(`(?m)^(kernel panic: .*)`),
	regexp.MustCompile(`(?m)^ *(\S+ FAILS: .*)`), // the explorer
	regexp.MustCompile(`(?m)^((?:panic|fatal error): .*)`),
	regexp.MustCompile(`(?m)^lagom: (timed out after \w+|.* was ended: .*)`),
	regexp.MustCompile(`(?ms)^ +\w+_test\.go:\d+: (\S[^\n]*).*^--- FAIL: `),
}

// judge reads the output of t, as run describes.
func judge(t fault.Test, succeeded bool, output string) (failure string, err error) {
	if succeeded && strings.Contains(output, "--- PASS: "+t.Name) {
		return "", nil
	}
	if !succeeded && !strings.Contains(output, "building the explorer") {
		for _, symptom := range symptoms {
			if found := symptom.FindStringSubmatch(output); found != nil {
				return found[1], nil
			}
		}
	}
	return "", fmt.Errorf("%v did not run:\n%s", t, output)
}
