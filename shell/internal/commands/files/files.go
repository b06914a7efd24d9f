// Package files has the commands that list, make, copy and remove files.
//
// All but ls run in a process of their own, whose working directory is the shell's, and
// so use package os. Where u-root's pkg/core has the command, it does the work, one
// file at a time: given several, it stops at the first error or forgets it.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/u-root/u-root/pkg/core"
	"github.com/u-root/u-root/pkg/core/chmod"
	"github.com/u-root/u-root/pkg/core/mkdir"
	"github.com/u-root/u-root/pkg/core/mktemp"
	"github.com/u-root/u-root/pkg/core/rm"
	"github.com/u-root/u-root/pkg/core/touch"

	"github.com/lagom-os/lagom/shell/internal/interp"
)

var (
	recursiveFlag = interp.Flag{Name: "-r", Long: "--recursive", Help: "directories too, with all that is in them; -R is the same"}
	forceFlag     = interp.Flag{Name: "-f", Long: "--force", Help: "a file that is missing is no error"}
	parentsFlag   = interp.Flag{Name: "-p", Long: "--parents", Help: "make the parents too; one that exists is no error"}
	modeFlag      = interp.Flag{Name: "-m", Long: "--mode", Value: "MODE", Help: "in octal, such as 700"}
	noCreateFlag  = interp.Flag{Name: "-c", Long: "--no-create", Help: "leave a file that is missing"}
	dateFlag      = interp.Flag{Name: "-d", Long: "--date", Value: "TIME", Help: "in place of now, such as 2026-01-31T12:00:00Z"}
	directoryFlag = interp.Flag{Name: "-d", Long: "--directory", Help: "make a directory"}
)

// fileCommand fills in what all these commands have in common.
func fileCommand(cmd interp.Command) *interp.Command {
	cmd.Standard, cmd.Place, cmd.Choices = true, interp.OwnProcess, interp.FileChoices
	if cmd.Max == 0 {
		cmd.Max = math.MaxInt
	}
	return &cmd
}

func eitherCaseR(_ *interp.Call, word string) string {
	if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") {
		return strings.ReplaceAll(word, "R", "r")
	}
	return word
}

// run runs one of u-root's commands. Some print an error and then report success.
func run(c *interp.Call, cmd core.Command, args ...string) error {
	var complaint bytes.Buffer
	cmd.SetIO(os.Stdin, c.Stdout, &complaint)
	err := cmd.RunContext(c.Context, args...)
	if err == nil && complaint.Len() > 0 {
		text := strings.TrimSpace(complaint.String())
		return errors.New(text[strings.LastIndex(text, ": ")+len(": "):])
	}
	return err
}

// forEachFile calls do for each name, and puts the name on its errors.
func forEachFile(c *interp.Call, names []string, do func(name string) error) error {
	return c.ForEach(names, func(name string) error {
		if err := do(name); err != nil {
			return interp.FileError{Name: name, Err: err}
		}
		return nil
	})
}

// operand returns a name that u-root cannot take for a flag.
func operand(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

// given returns those of flags that the call has, as u-root takes them.
func given(c *interp.Call, flags ...interp.Flag) (args []string) {
	for _, f := range flags {
		switch {
		case !c.Has(f):
		case f.Value == "":
			args = append(args, f.Name)
		default:
			args = append(args, "-"+f.Name+"="+c.Value(f, ""))
		}
	}
	return slices.Clip(args)
}

// Mkdir returns the command mkdir.
func Mkdir() *interp.Command {
	return fileCommand(interp.Command{
		Name: "mkdir", Args: "DIR...", Min: 1, Flags: []interp.Flag{parentsFlag, modeFlag},
		Summary: "make directories",
		Run: func(c *interp.Call) error {
			return forEachFile(c, c.Args, func(name string) error {
				return run(c, mkdir.New(), append(given(c, parentsFlag, modeFlag), operand(name))...)
			})
		},
	})
}

// Rmdir returns the command rmdir.
func Rmdir() *interp.Command {
	return fileCommand(interp.Command{
		Name: "rmdir", Args: "DIR...", Min: 1,
		Summary: "remove empty directories",
		Run:     func(c *interp.Call) error { return forEachFile(c, c.Args, syscall.Rmdir) },
	})
}

// Rm returns the command rm.
func Rm() *interp.Command {
	return fileCommand(interp.Command{
		Name: "rm", Args: "FILE...", Flags: []interp.Flag{recursiveFlag, forceFlag}, FlagAlias: eitherCaseR,
		Summary: "remove files",
		Run: func(c *interp.Call) error {
			if len(c.Args) == 0 && !c.Has(forceFlag) {
				return c.Misused("too few arguments")
			}
			return forEachFile(c, c.Args, func(name string) error { return remove(c, name) })
		},
	})
}

// remove keeps -f from u-root, for which it hides every error, even a read-only file system.
func remove(c *interp.Call, name string) error {
	info, err := os.Lstat(name)
	switch base := filepath.Base(name); {
	case c.Has(forceFlag) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)):
		return nil
	case err != nil:
		return err
	case info.IsDir() && !c.Has(recursiveFlag):
		return errNeedsRecursive
	case base == "." || base == ".." || base == "/":
		return errors.New("the root, . and .. cannot be removed")
	}
	return run(c, rm.New(), append(given(c, recursiveFlag), operand(name))...)
}

var errNeedsRecursive = errors.New("it is a directory, which needs -r")

// Touch returns the command touch.
func Touch() *interp.Command {
	return fileCommand(interp.Command{
		Name: "touch", Args: "FILE...", Min: 1, Flags: []interp.Flag{noCreateFlag, dateFlag},
		Summary: "make empty files, or set their times",
		Run: func(c *interp.Call) error {
			return forEachFile(c, c.Args, func(name string) error {
				return run(c, touch.New(), append(given(c, noCreateFlag, dateFlag), operand(name))...)
			})
		},
	})
}

// Chmod returns the command chmod.
func Chmod() *interp.Command {
	return fileCommand(interp.Command{
		Name: "chmod", Args: "[-R] MODE FILE...", Min: 2, Verbatim: true,
		Summary: "set files' permissions",
		Detail: `Set files' permissions, and with -R those of all that is in them. MODE is octal
up to 777, or a list such as +x or u=rw,go-w.`,
		Run: changeModes,
	})
}

func changeModes(c *interp.Call) error {
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return arg == "--" })
	recursive := len(args) > 0 && args[0] == "-R"
	if recursive {
		args = args[1:]
	}
	if len(args) < 2 {
		return c.Misused("too few arguments")
	}
	change := func(name string) (err error) {
		for mode := range strings.SplitSeq(args[0], ",") {
			if err == nil {
				err = run(c, chmod.New(), "--", mode, name)
			}
		}
		return err
	}
	// A bad mode shows on any file, and "" is one that cannot change.
	for mode := range strings.SplitSeq(args[0], ",") {
		if err := run(c, chmod.New(), "--", mode, ""); !errors.Is(err, fs.ErrNotExist) {
			return c.Misused(fmt.Sprintf("%q is not a mode such as 644 or u+x", args[0]))
		}
	}
	return forEachFile(c, args[1:], func(name string) error {
		if err := change(name); err != nil || !recursive {
			return err
		}
		return filepath.WalkDir(name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Type() == fs.ModeSymlink { // which may lead out of the tree
				return err
			}
			return change(path)
		})
	})
}

// Mktemp returns the command mktemp.
func Mktemp() *interp.Command {
	return fileCommand(interp.Command{
		Name: "mktemp", Flags: []interp.Flag{directoryFlag},
		Summary: "make a new file in TMPDIR, and print its name",
		Run: func(c *interp.Call) error {
			if len(c.Args) > 0 {
				return c.Misused("too many arguments")
			}
			return run(c, mktemp.New(), given(c, directoryFlag)...)
		},
	})
}

// Mkfifo returns the command mkfifo.
func Mkfifo() *interp.Command {
	return fileCommand(interp.Command{
		Name: "mkfifo", Args: "FILE...", Min: 1,
		Summary: "make named pipes",
		Run: func(c *interp.Call) error {
			return forEachFile(c, c.Args, func(name string) error { return syscall.Mkfifo(name, 0o666) })
		},
	})
}
