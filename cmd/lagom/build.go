package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/lagom-os/lagom/boot/image"
	"github.com/lagom-os/lagom/kernel/abi"
	"github.com/lagom-os/lagom/rq"
)

// A recipe says what goes into an image.
type recipe struct {
	arch  image.Arch
	tags  []string // the kernel's build tags
	first abi.Command
}

// A builder writes an image, and returns the path of its kernel's ELF file,
// which is different for every different kernel.
type builder func(ctx context.Context, r recipe, w io.Writer) (kernel string, err error)

const shellPath = "/bin/shell"

// shell returns the command that starts the shell. It stays on CPU 0, so that
// the other CPUs are quiet for measuring.
func shell(env []string, args ...string) abi.Command {
	return abi.Command{Dir: "/", Path: shellPath, Args: append([]string{"shell"}, args...), Env: env, Affinity: rq.Only(0)}
}

func buildFromSource(ctx context.Context, r recipe, w io.Writer) (string, error) {
	source, err := findSource()
	if err != nil {
		return "", err
	}
	kernel, err := source.Kernel(ctx, r.arch, r.tags...)
	if err != nil {
		return "", err
	}
	program, err := source.Program(ctx, r.arch, "./shell")
	if err != nil {
		return "", err
	}
	return kernel.ELF(), kernel.Pack(w, r.first, []image.File{{Path: shellPath, Mode: 0o755, Data: program}})
}

// scratch is the temporary images of one command.
type scratch struct{ paths []string }

// add builds an image in a temporary file, and returns its path and its kernel's.
func (s *scratch) add(ctx context.Context, build builder, r recipe) (path, kernel string, err error) {
	file, err := os.CreateTemp("", "lagom-*.img")
	if err != nil {
		return "", "", err
	}
	s.paths = append(s.paths, file.Name())
	kernel, err = build(ctx, r, file)
	return file.Name(), kernel, errors.Join(err, file.Close())
}

// keep spares a file from remove.
func (s *scratch) keep(path string) {
	s.paths = slices.DeleteFunc(s.paths, func(p string) bool { return p == path })
}

func (s *scratch) remove() {
	for _, path := range s.paths {
		os.Remove(path)
	}
}
