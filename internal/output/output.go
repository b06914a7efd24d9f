// Package output writes the files that commands make, without destroying any of the user's.
//
// A command calls Check before its work begins, and Write on the result once it
// has something to write. What happens depends on what the path leads to:
//
//	nothing, an empty file, or an    a new file takes its place once that is whole
//	earlier output of the same Kind
//	a pipe, a terminal, /dev/null    the output is sent there once it is whole
//	/dev/stdout or /dev/fd/N         likewise, so a file behind it is added to as the shell said
//	anything else, or an input       an error
//
// Symbolic links are followed, and stay as they are.
package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A Kind is one sort of output.
type Kind struct {
	Name string // with its article, as in "a trace's dump"

	// Recognize reports whether a file that is not empty was written as this kind,
	// by this release or an earlier one.
	Recognize func(*io.SectionReader) bool

	// FileOnly, if not empty, refuses pipes and devices, and says what to do instead.
	FileOnly string
}

// A File is an output that has passed Check.
type File struct {
	path   string // as the user gave it
	kind   Kind
	inputs []string
}

// Stdin names the standard input among the inputs of Check.
const Stdin = "/dev/stdin"

// Check says why an output of the given kind may not be written to path. Inputs
// are the paths of what the command reads; one that names no file is passed over.
func Check(path string, kind Kind, inputs ...string) (*File, error) {
	f := &File{path, kind, inputs}
	t, err := f.vet()
	if err == nil && !t.isStream() {
		var trial *os.File
		if trial, err = t.createBeside(); err == nil {
			discard(trial)
		}
	}
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *File) explain(err error) error {
	if failed, ok := err.(*fs.PathError); ok { // its path is f's, or a temporary file's
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}

// String returns the path.
func (f *File) String() string { return f.path }

// IsStdout reports whether f goes where the standard output does, so that
// whatever else is printed there would spoil it. /dev/null and terminals do not count.
func (f *File) IsStdout() bool {
	info, err := os.Stat(f.path)
	return err == nil && info.Mode()&fs.ModeDevice == 0 && isOpenAs(info, os.Stdout)
}

// CheckApart refuses two outputs that would end up in one file.
func (f *File) CheckApart(other *File) error {
	a, errA := locate(f.path)
	b, errB := locate(other.path)
	if err := errors.Join(errA, errB); err != nil || !a.isSameFile(b) {
		return err
	}
	return fmt.Errorf("cannot write both %s and %s: they are one file", f, other)
}

// Write has fill write the output to an empty temporary file, and then puts that
// in place. If either fails or ctx ends, what was at the path stays whole.
func (f *File) Write(ctx context.Context, fill func(*os.File) error) error {
	t, err := locate(f.path)
	if err != nil {
		return f.explain(err)
	}
	draft, err := t.createBeside()
	if err != nil {
		return f.explain(err)
	}
	defer discard(draft)
	if err := fill(draft); err != nil {
		return f.explain(err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if t, err = f.vet(); err != nil { // the work may have taken hours since Check
		return f.explain(err)
	}
	if t.isStream() {
		err = t.send(ctx, draft)
	} else {
		err = t.replace(draft)
	}
	if err != nil {
		return f.explain(err)
	}
	return nil
}

// WriteBytes is Write for an output that is already made.
func (f *File) WriteBytes(ctx context.Context, content []byte) error {
	return f.Write(ctx, func(w *os.File) error {
		_, err := w.Write(content)
		return err
	})
}

// createBeside makes an empty file that can be renamed to t, or sent to it.
func (t target) createBeside() (*os.File, error) {
	if t.isStream() {
		return os.CreateTemp("", "lagom-output-")
	}
	mode := fs.FileMode(0o666) // less the umask
	if t.info != nil {
		mode = t.info.Mode().Perm()
	}
	return os.OpenFile(t.dir+".lagom-"+rand.Text(), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
}

func discard(draft *os.File) {
	draft.Close()
	os.Remove(draft.Name())
}

func (t target) replace(draft *os.File) error {
	if t.info != nil {
		_ = draft.Chmod(t.info.Mode().Perm()) // past the umask; some file systems have no modes
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), t.path())
}

// send copies draft to a stream. A pipe may have no reader, or one that has stalled, so ctx can end the wait.
func (t target) send(ctx context.Context, draft *os.File) error {
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() {
		stream, err := t.open()
		if err == nil {
			_, err = io.Copy(stream, draft)
			err = errors.Join(err, stream.Close())
		}
		sent <- err
	}()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t target) open() (*os.File, error) {
	if t.descriptor == noDescriptor {
		return os.OpenFile(t.path(), os.O_WRONLY|unix.O_NOCTTY, 0)
	}
	// Opening it by name would start again at the beginning of a file.
	fd, err := unix.FcntlInt(uintptr(t.descriptor), unix.F_DUPFD_CLOEXEC, 0)
	return os.NewFile(uintptr(fd), t.path()), err
}
