package image

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// module begins the import path of every package of Lagom.
const module = "github.com/lagom-os/lagom/"

// A Source is a copy of Lagom's source code. What it builds is kept in the
// user's cache directory, and its methods are safe for concurrent use by any
// number of processes.
type Source struct {
	Dir string // the root of the Lagom module
}

// Kernel links, checks and patches the kernel, with the given build tags.
func (s Source) Kernel(ctx context.Context, arch Arch, tags ...string) (*Kernel, error) {
	c, err := userCache()
	if err != nil {
		return nil, err
	}
	file, err := s.link(ctx, c, arch, "./boot", tags...)
	if err != nil {
		return nil, err
	}
	return cachedKernel(c, file, module+"kernel")
}

// Program builds one of Lagom's own programs, such as "./shell", as a static,
// stripped Linux executable.
func (s Source) Program(ctx context.Context, arch Arch, pkg string) ([]byte, error) {
	c, err := userCache()
	if err != nil {
		return nil, err
	}
	return s.build(ctx, c, arch, pkg, "-ldflags=-s -w")
}

// link builds pkg as a kernel and returns the ELF file.
func (s Source) link(ctx context.Context, c cache, arch Arch, pkg string, tags ...string) ([]byte, error) {
	const text int64 = textStart - 1<<64 // the linker's -T is signed
	return s.build(ctx, c, arch, pkg, "-tags="+strings.Join(tags, ","),
		fmt.Sprintf("-ldflags=-T %#x -R %#x -E main.start -compressdwarf=false", text, pageSize))
}

// build runs go build and returns the executable. The go command works on a
// private copy of its last output: it links nothing if that is up to date, and
// concurrent builds need no lock.
func (s Source) build(ctx context.Context, c cache, arch Arch, pkg string, flags ...string) ([]byte, error) {
	if arch != AMD64 && arch != ARM64 {
		return nil, unknownArch(string(arch))
	}
	dir, err := filepath.Abs(s.Dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
		return nil, fmt.Errorf("no Lagom source in %s: %w", dir, err)
	}
	name := digest(fmt.Appendf(nil, "%q %q %q %q", dir, arch, pkg, flags)) + ".out"
	last := c.get(name)
	output, err := c.scratch(last)
	if err != nil {
		return nil, err
	}
	defer os.Remove(output)

	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-trimpath", "-pgo=off", "-o", output}, flags, []string{"--", pkg})...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), environment(arch)...)
	if said, err := cmd.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("go build %s for %s: %w%s", pkg, arch, err, bytes.TrimRight(append([]byte("\n"), said...), "\n"))
	}
	file, err := os.ReadFile(output)
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(file, []byte(elf.ELFMAG)):
		return nil, fmt.Errorf("%s is not a main package", pkg)
	case bytes.Equal(file, last):
		return file, nil
	}
	return file, c.put(name, file)
}

// environment overrides every setting that changes the code, and leaves those
// that say where modules and toolchains come from. An empty variable would let
// a value from "go env -w" through.
func environment(arch Arch) []string {
	return []string{
		"GOOS=linux",
		"GOARCH=" + string(arch),
		"GOAMD64=v1",
		"GOARM64=v8.0",
		"CGO_ENABLED=0",
		"GO_EXTLINK_ENABLED=0",
		"GO111MODULE=on",
		"GOEXPERIMENT=,", // the defaults, which "none" would turn off
		"GOFIPS140=off",
		"GOFLAGS=-buildvcs=false",
		"GOWORK=off",
		"GOCOMPILEDEBUG=", // never read from the go env file
	}
}
