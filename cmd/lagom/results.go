package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// results are the files that a test binary's flags ask for: profiles, a trace,
// coverage and artifacts. Sharing their folders would let the test write anything
// there. So it writes into a scratch folder, which is shared in their place, and
// lagom moves each result to where it was asked for when the machine has stopped.
type results struct {
	scratch string // "" until the first result is expected
	wanted  []result
}

type result struct {
	name        string // in the scratch folder
	destination string // absolute
}

// profileFlags are those of package testing that name a file in -outputdir.
var profileFlags = []string{"blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"}

const (
	artifactsDir = "_artifacts" // package testing makes it in -outputdir
	// coverageIndex is in -gocoverdir. With -coverpkg it lists the go command's files about the other packages.
	coverageIndex = "metafiles.txt"
)

// resultFlag returns the first of a test binary's flags that asks for a result, or "".
func resultFlag(args testArgs) string {
	for _, name := range append(slices.Clone(profileFlags), "coverprofile", "gocoverdir", "artifacts") {
		if args.isSet(name) {
			return "-test." + name
		}
	}
	return ""
}

// redirect points the flags in args at the scratch folder, which it adds to m.
func (r *results) redirect(args testArgs, m *mounts) (testArgs, error) {
	var err error
	if r.scratch, err = os.MkdirTemp("", "lagom-results-"); err != nil {
		return nil, err
	}
	r.scratch = absolute(r.scratch)
	if err := m.add(shareFlag{dir: r.scratch}); err != nil {
		return nil, fmt.Errorf("sharing %s, for the test's results: %w", r.scratch, err)
	}

	outputDir := absolute(args.value("outputdir"))
	for _, name := range append(slices.Clone(profileFlags), "coverprofile", "gocoverdir") {
		path := args.value(name)
		if path == "" {
			continue
		}
		if slices.Contains(profileFlags, name) && !filepath.IsAbs(path) {
			path = outputDir + "/" + path
		}
		standIn, err := r.expect(name, absolute(path), name == "gocoverdir")
		if err != nil {
			return nil, fmt.Errorf("-test.%s: %w", name, err)
		}
		args = args.with(name, standIn)
	}
	if args.isSet("artifacts") {
		return r.redirectArtifacts(args, outputDir, m)
	}
	return args, nil
}

// redirectArtifacts leaves -outputdir as it is where it can, since the test prints each artifact's path.
func (r *results) redirectArtifacts(args testArgs, outputDir string, m *mounts) (testArgs, error) {
	destination := filepath.Join(outputDir, artifactsDir)
	inGuest := filepath.Join(m.keepLinks(outputDir), artifactsDir)
	holder, shared := m.holder(inGuest)
	if shared && !holder.ReadOnly {
		return args, nil
	}
	if err := os.Mkdir(destination, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("-test.artifacts: %w", err)
	}
	standIn, err := r.expect(artifactsDir, destination, true)
	if err != nil {
		return nil, fmt.Errorf("-test.artifacts: %w", err)
	}
	if shared { // where no link can be packed
		return args.with("outputdir", r.scratch), nil
	}
	m.link(inGuest, m.resolve(standIn))
	return args, nil
}

// expect checks that a result could be delivered, and returns the path that the test is to write instead.
func (r *results) expect(name, destination string, isDir bool) (standIn string, err error) {
	info, err := os.Stat(destination)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !isDir:
		err = unix.Access(filepath.Dir(destination), unix.W_OK)
	case err != nil:
		err = errors.Unwrap(err)
	case info.IsDir() && !isDir:
		err = unix.EISDIR
	case !info.IsDir() && isDir:
		err = unix.ENOTDIR
	default:
		err = unix.Access(destination, unix.W_OK)
	}
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", destination, err)
	}
	r.wanted = append(r.wanted, result{name, destination})
	standIn = filepath.Join(r.scratch, name)
	if isDir {
		err = os.Mkdir(standIn, 0o777)
	}
	return standIn, err
}

// addCoverageInputs gives the test what the go command has left for it in -gocoverdir.
func (r *results) addCoverageInputs(ctx context.Context, c *cargo) error {
	i := slices.IndexFunc(r.wanted, func(w result) bool { return w.name == "gocoverdir" })
	if i < 0 {
		return nil
	}
	path := filepath.Join(r.wanted[i].destination, coverageIndex)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var index struct{ MetaFileFragments []string }
	if err := json.Unmarshal(text, &index); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	for _, fragment := range index.MetaFileFragments {
		if err := c.addTree(ctx, fragment, func(err error) error { return err }); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(r.scratch, r.wanted[i].name, coverageIndex), text, 0o666)
}

// deliver moves what the test has written into place. If it cannot, the scratch folder stays.
func (r *results) deliver() error {
	if r.scratch == "" {
		return nil
	}
	scratch, err := os.OpenRoot(r.scratch) // no link that the test has made leads out of a Root
	if err != nil {
		return err
	}
	defer scratch.Close()
	var errs []error
	for _, w := range r.wanted {
		errs = append(errs, w.copyFrom(scratch))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w\nThe test's results are still in %s", err, r.scratch)
	}
	return os.RemoveAll(r.scratch)
}

func (w result) copyFrom(scratch *os.Root) error {
	switch info, err := scratch.Lstat(w.name); {
	case errors.Is(err, fs.ErrNotExist): // the test has ended early, and says why
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return w.copyTree(scratch)
	case !info.Mode().IsRegular():
		return fmt.Errorf("the test has not left a regular file for %s", w.destination)
	}
	return copyFile(scratch, w.name, func() (*os.File, error) { return os.Create(w.destination) })
}

// copyTree adds the files, directories and links of a directory to those at its destination.
func (w result) copyTree(scratch *os.Root) error {
	to, err := os.OpenRoot(w.destination)
	if err != nil {
		return err
	}
	defer to.Close()
	// Package fs would refuse a name that is not UTF-8.
	return filepath.Walk(filepath.Join(scratch.Name(), w.name), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(filepath.Join(scratch.Name(), w.name), path)
		switch mode := info.Mode(); {
		case mode.IsDir():
			return to.MkdirAll(name, mode.Perm()|0o700)
		case mode.IsRegular():
			return copyFile(scratch, filepath.Join(w.name, name), func() (*os.File, error) {
				return to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode.Perm())
			})
		case mode.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return to.Symlink(target, name)
		}
		return nil // a FIFO holds nothing
	})
}

func copyFile(scratch *os.Root, name string, create func() (*os.File, error)) error {
	from, err := scratch.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := create()
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
