// Package filters has the commands that read files or their input, and print some or
// all of it: cat, head, tail, tee, wc and grep. Each runs in a process of its own.
package filters

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"

	"github.com/u-root/u-root/pkg/core/cat"

	"github.com/lagom-os/lagom/shell/internal/interp"
)

// filter fills in what all these commands have in common.
func filter(cmd interp.Command) *interp.Command {
	cmd.Standard, cmd.Place, cmd.Choices, cmd.Max = true, interp.OwnProcess, interp.FileChoices, math.MaxInt
	return &cmd
}

// stdinName stands for standard input among the files.
const stdinName = "-"

// forEachInput calls do with each of the named files, or with standard input if there are none.
func forEachInput(c *interp.Call, names []string, do func(name string, input *os.File) error) error {
	if len(names) == 0 {
		names = []string{stdinName}
	}
	return c.ForEach(names, func(name string) (err error) {
		input := os.Stdin
		if name != stdinName {
			if input, err = os.Open(name); err != nil {
				return explain(err)
			}
			defer input.Close()
		}
		if isOutput(input) {
			return interp.FileError{Name: name, Err: errors.New("it is also the output, and so would never end")}
		}
		return explain(do(name, input))
	})
}

// isOutput reports whether standard output goes to input, which has something to read.
func isOutput(input *os.File) bool {
	in, err := input.Stat()
	if err != nil || !in.Mode().IsRegular() || in.Size() == 0 {
		return false
	}
	out, err := os.Stdout.Stat()
	return err == nil && os.SameFile(in, out)
}

// explain puts an error of package os in the shell's form.
func explain(err error) error {
	failed, ok := errors.AsType[*os.PathError](err)
	switch {
	case !ok:
		return err
	case failed.Path == os.Stdout.Name():
		return interp.FileError{Name: "writing the output", Err: err}
	}
	return interp.FileError{Name: failed.Path, Err: err}
}

// stream copies with plain reads and writes, whose errors name the file that failed.
func stream(to io.Writer, from io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, bufferSize))
}

const bufferSize = 64 << 10

// Cat returns the command cat.
func Cat() *interp.Command {
	return filter(interp.Command{
		Name: "cat", Args: "[FILE...]",
		Summary: "print files, or the input",
		Run: func(c *interp.Call) error {
			return forEachInput(c, c.Args, func(_ string, input *os.File) error { return concatenate(c, input) })
		},
	})
}

func concatenate(c *interp.Call, input io.Reader) error {
	cmd, source := cat.New(), &explainedSource{Reader: input}
	cmd.SetIO(source, c.Stdout, c.Stderr)
	err := cmd.RunContext(c.Context)
	return cmp.Or(source.err, err)
}

// An explainedSource keeps the reason why copying it failed, which u-root's cat discards.
type explainedSource struct {
	io.Reader
	err error
}

func (s *explainedSource) WriteTo(w io.Writer) (n int64, err error) {
	n, s.err = stream(w, s.Reader)
	return n, s.err
}

var appendFlag = interp.Flag{Name: "-a", Long: "--append", Help: "add to the files' ends"}

// Tee returns the command tee.
func Tee() *interp.Command {
	return filter(interp.Command{
		Name: "tee", Args: "[FILE...]", Flags: []interp.Flag{appendFlag},
		Summary: "print the input, and write it to files",
		Run:     tee,
	})
}

func tee(c *interp.Call) (err error) {
	flags := os.O_TRUNC
	if c.Has(appendFlag) {
		flags = os.O_APPEND
	}
	outputs := []io.Writer{c.Stdout}
	for _, name := range c.Args {
		file, openErr := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, 0o666)
		if openErr != nil {
			return explain(openErr)
		}
		defer func() { err = cmp.Or(err, explain(file.Close())) }()
		outputs = append(outputs, file)
	}
	_, err = stream(io.MultiWriter(outputs...), os.Stdin)
	return explain(err)
}
