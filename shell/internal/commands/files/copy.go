package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/u-root/u-root/pkg/core/cp"
	"github.com/u-root/u-root/pkg/core/mv"

	"github.com/lagom-os/lagom/shell/internal/interp"
)

var (
	preserveFlag = interp.Flag{Name: "-p", Long: "--preserve", Help: "keep the modes and the times of modification"}
	replaceFlag  = interp.Flag{Name: "-f", Long: "--force", Help: "replace a file that is in the way"}
	anywayFlag   = interp.Flag{Name: "-f", Long: "--force", Help: "do not ask, as is the case anyway"}
	keepFlag     = interp.Flag{Name: "-n", Long: "--no-clobber", Help: "leave a file that is in the way"}
	symbolicFlag = interp.Flag{Name: "-s", Long: "--symbolic", Help: "make symbolic links"}
)

// forEachPair calls do with each source among the arguments and its destination. That is the
// last argument or, if that is a directory, the source's name in it.
func forEachPair(c *interp.Call, do func(from, to string) error) error {
	sources, last := c.Args[:len(c.Args)-1], c.Args[len(c.Args)-1]
	info, err := os.Stat(last)
	into := err == nil && info.IsDir()
	if !into && len(sources) > 1 {
		return interp.FileError{Name: last, Err: syscall.ENOTDIR}
	}
	return c.ForEach(sources, func(from string) error {
		to := last
		if into {
			to += "/" + filepath.Base(from)
		}
		if _, err := os.Lstat(to); err == nil && c.Has(keepFlag) {
			return nil
		}
		err := do(from, to)
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			return interp.FileError{Name: failed.Path, Err: err}
		}
		if failed, ok := errors.AsType[*os.LinkError](err); ok {
			return fmt.Errorf("%s to %s: %w", interp.Printable(from), interp.Printable(to), failed.Err)
		}
		return err
	})
}

// Cp returns the command cp.
func Cp() *interp.Command {
	return fileCommand(interp.Command{
		Name: "cp", Args: "FILE... TO", Min: 2, Flags: []interp.Flag{recursiveFlag, preserveFlag, keepFlag, anywayFlag}, FlagAlias: eitherCaseR,
		Summary: "copy files",
		Detail:  "Copy a file, or copy files into a directory. With -r, links are copied as links.",
		Run: func(c *interp.Call) error {
			return forEachPair(c, func(from, to string) error {
				if info, err := os.Stat(from); err == nil && info.IsDir() && !c.Has(recursiveFlag) {
					return interp.FileError{Name: from, Err: errNeedsRecursive}
				}
				return copier{links: c.Has(recursiveFlag), preserve: c.Has(preserveFlag), keep: c.Has(keepFlag)}.copy(from, to)
			})
		},
	})
}

// A copier copies a file, or a directory with all that is in it.
type copier struct {
	links    bool // as links
	preserve bool // modes and times
	keep     bool // the files that are in the way
}

func (how copier) copy(from, to string) error {
	if isWithin(filepath.Dir(filepath.Clean(to)), from) && (!how.links || !isLink(from)) {
		return fmt.Errorf("%s cannot go into itself", interp.Printable(from))
	}
	var copied []func() error // each sets a mode and a time, which must wait until a directory is filled
	options := cp.Options{NoFollowSymlinks: how.links, PreCallback: func(from, to string, source fs.FileInfo) error {
		old, err := os.Stat(to)
		switch {
		case err == nil && how.keep && !old.IsDir():
			return cp.ErrSkip
		case err == nil && os.SameFile(source, old):
			return fmt.Errorf("%s and %s are the same file", interp.Printable(from), interp.Printable(to))
		case source.Mode().Type() == fs.ModeSymlink && isLink(to):
			return os.Remove(to)
		case how.preserve && source.Mode().Type() != fs.ModeSymlink:
			copied = append(copied, func() error {
				return errors.Join(os.Chmod(to, source.Mode()), os.Chtimes(to, time.Time{}, source.ModTime()))
			})
		}
		return nil
	}}
	copyAll := options.Copy
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		copyAll = options.CopyTree
	}
	err := copyAll(from, to)
	for i := 0; i < len(copied) && err == nil; i++ {
		err = copied[i]()
	}
	return err
}

func isLink(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

// isWithin reports whether dir is the directory top, or lies beneath it.
func isWithin(dir, top string) bool {
	want, err := os.Stat(top)
	if err != nil || !want.IsDir() {
		return false
	}
	var child fs.FileInfo
	for ; ; dir += "/.." {
		info, err := os.Stat(dir)
		if err != nil || os.SameFile(info, child) { // the root is its own parent
			return false
		}
		if os.SameFile(info, want) {
			return true
		}
		child = info
	}
}

// Mv returns the command mv.
func Mv() *interp.Command {
	return fileCommand(interp.Command{
		Name: "mv", Args: "FILE... TO", Min: 2, Flags: []interp.Flag{keepFlag, anywayFlag},
		Summary: "move or rename files",
		Detail: `Rename a file, or move files into a directory. Between file systems it copies,
and removes the original only once the copy is whole.`,
		Run: func(c *interp.Call) error {
			return forEachPair(c, func(from, to string) error { return move(c, from, to) })
		},
	})
}

// move adds to u-root's mv the copy between file systems, as from /tmp to a shared folder.
func move(c *interp.Call, from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	if info, err := os.Lstat(to); err == nil && info.IsDir() { // u-root would move it one level further
		return interp.FileError{Name: to, Err: syscall.EEXIST}
	}
	if err := run(c, mv.New(), operand(from), operand(to)); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	// A copy that fails must leave alone whatever it was to replace.
	staging, err := os.MkdirTemp(filepath.Dir(filepath.Clean(to)), ".mv")
	if err != nil {
		return interp.FileError{Name: to, Err: errors.Unwrap(err)}
	}
	defer os.RemoveAll(staging)
	staged := filepath.Join(staging, filepath.Base(to))
	if err := (copier{links: true, preserve: true}).copy(from, staged); err != nil {
		return err
	}
	if err := os.Rename(staged, filepath.Clean(to)); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// Ln returns the command ln.
func Ln() *interp.Command {
	return fileCommand(interp.Command{
		Name: "ln", Args: "FILE... TO", Min: 2, Flags: []interp.Flag{symbolicFlag, replaceFlag},
		Summary: "make links to files",
		Run: func(c *interp.Call) error {
			link := os.Link
			if c.Has(symbolicFlag) {
				link = os.Symlink
			}
			return forEachPair(c, func(from, to string) error {
				err := link(from, to)
				if !errors.Is(err, fs.ErrExist) || !c.Has(replaceFlag) {
					return err
				}
				source, _ := os.Stat(from) // a symbolic link may lead nowhere
				if old, err := os.Lstat(to); err == nil && os.SameFile(source, old) {
					return fmt.Errorf("%s and %s are the same file", interp.Printable(from), interp.Printable(to))
				}
				if err := syscall.Unlink(to); err != nil {
					return interp.FileError{Name: to, Err: err}
				}
				return link(from, to)
			})
		},
	})
}
