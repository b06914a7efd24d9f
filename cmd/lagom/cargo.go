package main

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/elf"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/qemu"
	gomodule "golang.org/x/mod/module"
)

// A cargo is what the user wants in an image. A file has the same absolute path
// in the guest as on the host, so relative paths work in both. A link is packed
// as what it leads to, and one to a directory also says where its ".." leads.
type cargo struct {
	first    *program // nil if that is the shell
	programs []program
	files    []image.File
	mounts   mounts // a file that the guest finds in a shared folder is not packed

	packed       map[string]bool // the paths of files
	passed       map[string]bool // the paths that addRoute has looked at
	size, memory qemu.Size       // of files, and the most that both the machine and an image can hold
}

// newCargo returns the least that a first program needs: itself and its working directory.
func newCargo(dir string, memory qemu.Size, first *program) *cargo {
	c := &cargo{first: first, packed: map[string]bool{}, passed: map[string]bool{}, memory: min(memory, layout.MaxImage)}
	c.addRoute(dir)
	if first != nil {
		c.programs = []program{*first}
	}
	return c
}

// asData ends the path of a directory whose files are wanted, even if they are a main package.
const asData = "/."

// add packs the argument of one -add.
func (c *cargo) add(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isImportPath(path) && packageExists(ctx, path):
		return c.addProgram(packageNamed(path))
	case err != nil:
		return errors.Unwrap(err)
	case strings.HasSuffix(path, asData), c.first != nil && c.first.origin == absolute(path):
		// The user wants the files, and not the program that they make.
	case info.IsDir() && holdsMainPackage(absolute(path)):
		return c.addProgram(packageIn(path))
	case info.Mode().IsRegular() && qemu.Size(info.Size()) <= c.memory:
		p, err := readProgram(path, info)
		if err == nil {
			return c.addProgram(p)
		}
		if info.Mode()&0o111 != 0 && !errors.Is(err, elf.ErrNotELF) {
			return err // it is meant to run
		}
	}
	return c.addTree(ctx, path, func(err error) error { return err })
}

func holdsMainPackage(dir string) bool {
	target := build.Default
	target.GOOS, target.CgoEnabled = "linux", true // go build explains what is wrong with cgo
	p, _ := target.ImportDir(dir, 0)
	return p.IsCommand() && len(p.GoFiles)+len(p.CgoFiles) > 0
}

// packageExists leaves a package with a version for the build to find, if it could be
// a module's. So a missing file such as logo@2x.png is not looked for on the network.
func packageExists(ctx context.Context, importPath string) bool {
	if unversioned, _, hasVersion := strings.Cut(importPath, "@"); hasVersion {
		return gomodule.CheckPath(unversioned) == nil
	}
	out, err := exec.CommandContext(ctx, "go", "list", "-e", "-find", "-f", "{{.Dir}}", "--", importPath).Output()
	return err == nil && strings.TrimSpace(string(out)) != ""
}

func (c *cargo) addProgram(p program) error {
	switch i := slices.IndexFunc(c.programs, func(other program) bool { return other.name == p.name }); {
	case c.first == nil && p.path() == shellPath:
		return fmt.Errorf("%s is Lagom's shell; rename the program", shellPath)
	case i < 0:
		c.programs = append(c.programs, p)
	case c.programs[i].origin != p.origin:
		return fmt.Errorf("%s and %s would both be %s; rename one", c.programs[i].origin, p.origin, p.path())
	}
	return nil
}

// overfull is the error of the file that a cargo has no room for.
type overfull struct {
	path   string
	memory qemu.Size
}

func (o overfull) Error() string {
	if o.memory == layout.MaxImage {
		return fmt.Sprintf("with %s the files exceed the %v that an image can hold", o.path, o.memory)
	}
	return fmt.Sprintf("with %s the files exceed the machine's %v of memory; raise -mem, or pack less", o.path, o.memory)
}

// makeRoom counts a file before it is read, so that a tree that is far too large is soon refused.
func (c *cargo) makeRoom(path string, info fs.FileInfo) error {
	if !info.IsDir() {
		c.size += qemu.Size(info.Size())
	}
	switch {
	case len(c.packed) == abi.MaxPackedFiles:
		return fmt.Errorf("with %s there are more than the %d files and directories that an image can hold", path, abi.MaxPackedFiles)
	case c.size > c.memory:
		return overfull{path, c.memory}
	}
	return nil
}

// addRoute packs each directory that path passes through, but nothing that is in
// them, so that the guest can take the same steps.
func (c *cargo) addRoute(path string) {
	follow(path, func(name string) {
		if c.passed[name] {
			return
		}
		c.passed[name] = true
		info, err := os.Stat(name)
		if err != nil || !info.IsDir() {
			return
		}
		parent, isLink := parentThroughLink(name)
		c.files = append(c.files, image.File{Path: name, Mode: info.Mode(), ModTime: info.ModTime(), Parent: parent})
		if isLink {
			c.addRoute(parent)
		}
	})
}

// addTree packs a file, or a directory with all that is in it. See walk for unpackable.
func (c *cargo) addTree(ctx context.Context, root string, unpackable func(error) error) error {
	c.addRoute(root)
	return walk(root, unpackable, func(path string, info fs.FileInfo) (err error) {
		f := image.File{Path: absolute(path), Mode: info.Mode(), ModTime: info.ModTime()}
		if ctx.Err() != nil || c.packed[f.Path] {
			return context.Cause(ctx)
		}
		if c.mounts.isShared(f.Path) {
			return nil // though a link below it may lead out
		}
		if err := c.makeRoom(f.Path, info); err != nil {
			return err
		}
		if info.IsDir() {
			c.packed[f.Path] = true
			c.addRoute(f.Path)
			return nil
		}
		if f.Data, err = os.ReadFile(path); err != nil {
			return unpackable(err)
		}
		c.packed[f.Path] = true
		c.files = append(c.files, f)
		return nil
	})
}
