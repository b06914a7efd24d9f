package image

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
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

// commandToWrite returns the command that builds b into a file.
func (b goBuild) commandToWrite(ctx context.Context, output string) *exec.Cmd {
	if !b.hasVersion() {
		return b.command(ctx, "build", "-o", output)
	}
	// Only go install and go run take a version, and go install cannot be told where to
	// put a program for another system. So go run has cp "execute" it, with one argument.
	cmd := b.command(ctx, "run", "-exec", "cp")
	cmd.Args = append(cmd.Args, output)
	return cmd
}

// hasVersion reports whether b's package is a module's, as in example.com/tool@v1.2.0.
func (b goBuild) hasVersion() bool {
	pkg := b.packages[0]
	return strings.Contains(pkg, "@") && !strings.HasSuffix(pkg, ".go") && !build.IsLocalImport(pkg) && !filepath.IsAbs(pkg)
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

	if said, err := b.commandToWrite(ctx, output).CombinedOutput(); err != nil {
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
