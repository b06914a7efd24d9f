package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/lagom-os/lagom/shell/internal/sys"
)

// readOnlyFiles shows fakeFiles, so that no line that a fuzzer makes can touch the host's.
// Whatever is opened, and every pipe, is like /dev/null.
type readOnlyFiles struct{}

const fakeNull sys.Descriptor = 3

func inFakeFiles(absolute string) string { return path.Join(".", absolute) }

func (readOnlyFiles) Stat(name string) (fs.FileInfo, error) {
	info, err := fakeFiles.Stat(inFakeFiles(path.Clean(name)))
	if err != nil || name == "" {
		return nil, syscall.ENOENT
	}
	return info, nil
}

func (f readOnlyFiles) Lstat(name string) (fs.FileInfo, error) { return f.Stat(name) }
func (readOnlyFiles) Readlink(string) (string, error)          { return "", syscall.EINVAL }

func (readOnlyFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	return fakeFiles.ReadDir(inFakeFiles(path.Clean(name)))
}

func (f readOnlyFiles) Open(_ context.Context, name string, flags int) (sys.Descriptor, error) {
	switch {
	case name == os.DevNull:
		return fakeNull, nil
	case flags != os.O_RDONLY:
		return 0, syscall.EROFS
	}
	_, err := f.Stat(name)
	return fakeNull, err
}

func (readOnlyFiles) OpenPipe() (r, w sys.Descriptor, err error) { return fakeNull, fakeNull, nil }
func (readOnlyFiles) Close(sys.Descriptor) error                 { return nil }

func (readOnlyFiles) Read(context.Context, sys.Descriptor, []byte) (int, error) { return 0, io.EOF }

func (readOnlyFiles) Write(_ context.Context, _ sys.Descriptor, p []byte) (int, error) {
	return len(p), nil
}
