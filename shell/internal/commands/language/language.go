// Package language has the commands that scripts are made of: those that change the shell's
// directory, variables and course, and echo, printf and test.
package language

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
)

// Cd returns the command cd.
func Cd() *interp.Command {
	return &interp.Command{
		Name: "cd", Args: "[DIR]", Max: 1, Standard: true, Place: interp.InShell,
		Summary: "change the working directory",
		Detail:  "Change the working directory to DIR, to HOME without one, or with - to the last.",
		Choices: interp.FileChoices,
		Run:     cd,
	}
}

func cd(c *interp.Call) error {
	name, back := c.Arg(""), c.Arg("") == "-"
	if len(c.Args) == 0 || back {
		variable := "HOME"
		if back {
			variable = "OLDPWD"
		}
		if name, _ = c.Variable(variable); name == "" {
			return fmt.Errorf("%s is not set", variable)
		}
	}
	// As in other shells, .. undoes the last step, even if that followed a link.
	dir := path.Clean(c.Absolute(cmp.Or(name, ".")))
	info, err := c.Kernel.Stat(dir)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return interp.FileError{Name: name, Err: err}
	}
	if err := errors.Join(c.Vars.Set("OLDPWD", c.Dir), c.Vars.Set("PWD", dir)); err != nil {
		return err
	}
	c.Dir = dir
	if back {
		_, err = fmt.Fprintln(c.Stdout, dir)
	}
	return err
}

// Pwd returns the command pwd.
func Pwd() *interp.Command {
	return &interp.Command{
		Name: "pwd", Standard: true, Summary: "print the working directory",
		Run: func(c *interp.Call) error { return c.PrintLines("", []string{c.Dir}) },
	}
}

// Export returns the command export.
func Export() *interp.Command {
	return &interp.Command{
		Name: "export", Args: "[NAME[=VALUE]...]", Max: math.MaxInt, Standard: true, Place: interp.InShell,
		Summary:    "give variables to programs, or list those",
		SuggestFor: []string{"env", "printenv", "setenv"},
		Run: func(c *interp.Call) error {
			if len(c.Args) == 0 {
				return c.PrintLines("", c.Vars.Environ())
			}
			return c.ForEach(c.Args, func(arg string) error {
				name, value, hasValue := strings.Cut(arg, "=")
				err := checkName(name)
				if old, _ := c.Vars.Get(name); !hasValue {
					value = old
				}
				if err == nil {
					err = c.Vars.Set(name, value)
				}
				if err == nil {
					c.Vars.Export(name)
				}
				return err
			})
		},
	}
}

// Unset returns the command unset.
func Unset() *interp.Command {
	return &interp.Command{
		Name: "unset", Args: "NAME...", Min: 1, Max: math.MaxInt, Standard: true, Place: interp.InShell,
		Summary: "remove variables",
		Run: func(c *interp.Call) error {
			for _, name := range c.Args {
				c.Vars.Unset(name)
			}
			return nil
		},
	}
}

func checkName(name string) error {
	if !syntax.ValidName(name) {
		return exit.Usagef("%q cannot be a variable's name", name)
	}
	return nil
}

// Exit returns the command exit.
func Exit() *interp.Command {
	return &interp.Command{
		Name: "exit", Args: "[STATUS]", Max: 1, Standard: true, Place: interp.InShell,
		Summary: "end the script, the subshell or the shell",
		Detail: `End the script, the subshell or the shell, with STATUS or else $?. When the
first shell ends, the machine stops.`,
		Run: func(c *interp.Call) error {
			status, err := parse.Int[exit.Status]("status", c.Arg(fmt.Sprint(uint8(c.LastStatus))), 0, math.MaxUint8)
			if err != nil {
				return err
			}
			c.Off = true
			return status
		},
	}
}

// Break returns the command break.
func Break() *interp.Command { return jumpCommand("break", "leave a loop, or N loops", false) }

// Continue returns the command continue.
func Continue() *interp.Command {
	return jumpCommand("continue", "go on to the next round of a loop, or of the Nth", true)
}

func jumpCommand(name, summary string, resume bool) *interp.Command {
	return &interp.Command{
		Name: name, Args: "[N]", Max: 1, Standard: true, Place: interp.InShell, Summary: summary,
		Run: func(c *interp.Call) error {
			n, err := parse.Int("count", c.Arg("1"), 1, math.MaxInt32)
			if err != nil {
				return err
			}
			return c.LeaveLoops(n, resume)
		},
	}
}

// Constant returns a command that only has a status, as true, false and : do.
func Constant(name, summary string, status exit.Status) *interp.Command {
	return &interp.Command{
		Name: name, Max: math.MaxInt, Standard: true, Verbatim: true, Summary: summary,
		Run: func(*interp.Call) error { return status },
	}
}

// Clear returns the command clear.
func Clear() *interp.Command {
	const cursorHome, eraseScreen = "\x1b[H", "\x1b[2J"
	return &interp.Command{
		Name: "clear", Standard: true, Summary: "clear the screen", SuggestFor: []string{"cls"},
		Run: func(c *interp.Call) error {
			_, err := io.WriteString(c.Stdout, cursorHome+eraseScreen)
			return err
		},
	}
}
