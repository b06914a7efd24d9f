package image

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Target returns the environment variables that make the go command build for Lagom.
func Target(arch Arch) []string {
	return []string{"GOOS=linux", "GOARCH=" + string(arch), "CGO_ENABLED=0"}
}

// GoCommand returns the path of the go command.
func GoCommand() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("the go command is not on the PATH, and Lagom is built with it; install Go from https://go.dev/dl")
	}
	return path, nil
}

// A goBuild is one run of go build.
type goBuild struct {
	program  string // "" for the go command on the PATH
	dir      string // absolute
	arch     Arch
	env      []string // beyond this process's and Target
	flags    []string
	packages []string // one package, or the files of one
}

func (b goBuild) String() string { return strings.Join(b.packages, " ") }

func (b goBuild) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(b.program, "go"), slices.Concat(args, b.flags, []string{"--"}, b.packages)...)
	cmd.Dir = b.dir
	cmd.Env = slices.Concat(cmd.Environ(), Target(b.arch), b.env)
	return cmd
}

// run returns the executable. The go command works on a private copy of its
// last output: it links nothing if that is up to date, and concurrent builds
// need no lock. It judges by the build ID alone, so the copy must be intact.
func (b goBuild) run(ctx context.Context, c cache) ([]byte, error) {
	if _, known := machines[b.arch]; !known {
		return nil, unknownArch(string(b.arch))
	}
	if _, err := GoCommand(); err != nil {
		return nil, err
	}
	name := digest(fmt.Appendf(nil, "%q %q %q %q %q", b.program, b.dir, b.arch, b.packages, b.flags)) + ".out"
	last, _ := c.get(name)
	output, err := c.scratch(last)
	if err != nil {
		return nil, err
	}
	defer os.Remove(output)

	if said, err := b.command(ctx, "build", "-o", output).CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("go build %v for %s: %w%s", b, b.arch, err, bytes.TrimRight(append([]byte("\n"), said...), "\n"))
	}
	file, err := os.ReadFile(output)
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(file, []byte(elf.ELFMAG)):
		return nil, fmt.Errorf("%v is not a main package; a program needs \"package main\" and a main function", b)
	case bytes.Equal(file, last):
		return file, nil
	}
	return file, c.put(name, file)
}
