package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

// A recipe says what goes into an image.
type recipe struct {
	arch     image.Arch
	tags     []string // for the kernel and the user's packages
	goFlags  []string // for the user's packages alone
	first    abi.Command
	programs []program
	files    []image.File
	shares   []abi.Share
	swaps    bool // the image is for a machine that NeedsSwaps
	direct   bool // and for one that LoadsDirectly

	certificates bool // it holds the host's authorities
	dhcp         bool // the first program waits for an address
}

// A builder writes an image, and returns the path of its kernel's ELF file,
// which is different for every different kernel.
type builder func(ctx context.Context, r recipe, w io.Writer) (kernel string, err error)

const shellPath = binDir + "shell"

// shell returns the command that starts the shell. It stays on CPU 0, so that
// the other CPUs are quiet for measuring.
func shell(dir string, env []string, args ...string) abi.Command {
	return abi.Command{Dir: dir, Path: shellPath, Args: append([]string{"shell"}, args...), Env: env, Affinity: abi.Only(0)}
}

// buildFromSource builds the kernel, Lagom's programs and the user's side by side.
func buildFromSource(ctx context.Context, r recipe, w io.Writer) (string, error) {
	warnIfStale()
	source, err := findSource()
	if err != nil {
		return "", err
	}
	var kernel *image.Kernel
	var users, zones []image.File
	var client []byte
	packages := r.ownPackages()
	own := make([]image.File, len(packages))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		kernel, err = source.Kernel(ctx, r.arch, r.tags...)
		return err
	})
	group.Go(func() (err error) {
		users, err = r.contents(ctx)
		return err
	})
	group.Go(func() (err error) {
		zones, err = image.TimeZones(ctx)
		return err
	})
	if r.dhcp {
		group.Go(func() (err error) {
			client, err = source.Program(ctx, r.arch, "./cmd/dhcp")
			return err
		})
	}
	for i, pkg := range packages {
		group.Go(func() error {
			data, err := source.Program(ctx, r.arch, pkg)
			own[i] = image.File{Path: binDir + path.Base(pkg), Mode: 0o755, Data: data}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	if r.dhcp {
		own = append(own, image.File{Path: dhcpPath, Mode: 0o755, Data: client})
		r.first = afterDHCP(r.first)
	}
	files, err := withTimeZones(append(r.forMachine(own), users...), zones, r.first.Env, os.Stderr)
	if err == nil && r.certificates {
		files, err = withCertificates(files, os.Stderr)
	}
	if err != nil {
		return "", err
	}
	if r.direct {
		return kernel.ELF(), kernel.PackDirect(w, r.first, files, r.shares...)
	}
	return kernel.ELF(), kernel.Pack(w, r.first, files, r.shares...)
}

// ownPackages returns those of Lagom's programs that the image needs: none if the
// first program is the user's, and no lab if the user has one of that name.
func (r recipe) ownPackages() []string {
	switch {
	case r.hasProgram(r.first.Path):
		return nil
	case r.hasProgram(binDir + "lab"):
		return []string{"./shell"}
	}
	return []string{"./shell", "./cmd/lab"}
}

func (r recipe) hasProgram(path string) bool {
	return slices.ContainsFunc(r.programs, func(p program) bool { return p.path() == path })
}

// contents builds the user's programs, and returns them with the other files.
func (r recipe) contents(ctx context.Context) ([]image.File, error) {
	files := make([]image.File, len(r.programs))
	group, ctx := errgroup.WithContext(ctx)
	for i, p := range r.programs {
		group.Go(func() error {
			data, err := p.executable(ctx, r.arch, r.tags, r.goFlags)
			files[i] = image.File{Path: p.path(), Mode: 0o755, Data: data}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A program may run an executable that came in a directory of data.
	return r.forMachine(append(files, r.files...)), nil
}

// forMachine returns files with their executables as the machine needs them.
func (r recipe) forMachine(files []image.File) []image.File {
	if r.swaps {
		return image.SwapStoreReleasesIn(files)
	}
	return files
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

// trial returns a boot that shows whether a hypervisor can run kernel.
func (s *scratch) trial(ctx context.Context, build builder, kernel string, arch image.Arch, tags []string) qemu.Trial {
	return qemu.Trial{Kernel: kernel, Image: func() (string, error) {
		path, _, err := s.add(ctx, build, recipe{arch: arch, tags: tags, first: shell("/", nil, "-c", "help")})
		return path, err
	}}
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
