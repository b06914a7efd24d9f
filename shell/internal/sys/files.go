package sys

import (
	"context"
	"io/fs"
)

// Files are the calls by which the shell's own process reaches files. Paths are absolute.
// Whatever may wait for another program takes a context, so that Ctrl-C ends the wait.
type Files interface {
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	// ReadDir sorts the entries by name.
	ReadDir(path string) ([]fs.DirEntry, error)

	// Open takes the flags of os.OpenFile.
	Open(ctx context.Context, path string, flags int) (Descriptor, error)
	OpenPipe() (readEnd, writeEnd Descriptor, err error)
	// Read returns io.EOF at the end.
	Read(ctx context.Context, fd Descriptor, p []byte) (int, error)
	Write(ctx context.Context, fd Descriptor, p []byte) (int, error)
	Close(Descriptor) error
}

// A Descriptor is one of the shell's open files.
type Descriptor int32

// The descriptors that the shell starts with.
const (
	Stdin Descriptor = iota
	Stdout
	Stderr
)

// Streams are the descriptors that a command has as its Stdin, Stdout and Stderr.
type Streams [3]Descriptor

// A File is a descriptor as an io.Reader and an io.Writer.
type File struct {
	Context    context.Context
	Files      Files
	Descriptor Descriptor
}

func (f File) Read(p []byte) (int, error)  { return f.Files.Read(f.Context, f.Descriptor, p) }
func (f File) Write(p []byte) (int, error) { return f.Files.Write(f.Context, f.Descriptor, p) }

// IsFIFO reports whether opening a path may wait for another program.
func IsFIFO(files Files, path string) bool {
	info, err := files.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}
