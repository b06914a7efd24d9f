package interp

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrNoFile says that a program's path leads nowhere.
var ErrNoFile = errors.New("no such file; lagom run -add packs programs, and -share gives a folder")

// Absolute returns a path that does not depend on the working directory. It leaves ".." to
// the kernel, which knows where links lead.
func (sh *Shell) Absolute(name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(sh.Dir, "/") + "/" + name
}

// A FileError is a failure with a file, under the name that the user gave it.
type FileError struct {
	Name string
	Err  error
}

func (e FileError) Error() string {
	cause := e.Err
	if inner, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = inner.Err
	}
	return Printable(e.Name) + ": " + cause.Error()
}

func (e FileError) Unwrap() error { return e.Err }

// Printable returns a file's name, quoted if it would otherwise be invisible or upset a terminal.
func Printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
