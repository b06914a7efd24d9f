package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A target is what a path leads to, once its links are followed.
type target struct {
	// Its path is never cleaned, which would change the meaning of a ".." after a link.
	dir, name  string      // dir is empty, or ends in a slash
	info       fs.FileInfo // nil if there is nothing yet
	descriptor int         // the one of this process's that the path names, or noDescriptor
}

const noDescriptor = -1

func (t target) path() string { return t.dir + t.name }

// isStream reports whether t is written to, and not replaced.
func (t target) isStream() bool {
	return t.descriptor != noDescriptor || t.info != nil && !t.info.Mode().IsRegular()
}

func (t target) isSameFile(other target) bool {
	if t.info != nil || other.info != nil {
		return os.SameFile(t.info, other.info) && t.info.Mode()&fs.ModeDevice == 0
	}
	return t.name == other.name && sameFile(t.dir+".", other.dir+".")
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isOpenAs(info fs.FileInfo, file *os.File) bool {
	open, err := file.Stat()
	return err == nil && os.SameFile(info, open)
}

// locate follows links one at a time, since the last may lead to a file that is
// not there yet, and one on the way may be in /dev/fd.
func locate(path string) (t target, err error) {
	if path == "" {
		return t, errors.New("the name is empty")
	}
	// This also finds a loop, so the one below ends.
	if t.info, err = os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	for {
		t.dir, t.name = filepath.Split(path)
		if fd, err := strconv.Atoi(t.name); err == nil && fd >= 0 && sameFile(t.dir+".", "/dev/fd") {
			t.descriptor = fd
			return t, nil
		}
		if path, err = os.Readlink(path); err != nil {
			t.descriptor = noDescriptor
			return t, nil
		}
		if !filepath.IsAbs(path) {
			path = t.dir + path
		}
	}
}

// vet finds f's target, and says why that may not be written.
func (f *File) vet() (target, error) {
	t, err := locate(f.path)
	switch {
	case err != nil:
		return t, err
	case t.descriptor != noDescriptor && !inheritedForWriting(t.descriptor):
		return t, errors.New("that descriptor is not open for writing")
	case t.info == nil:
		return t, nil
	}
	mode := t.info.Mode()
	for _, input := range f.inputs {
		if (mode.IsRegular() || mode&fs.ModeNamedPipe != 0) && sameFile(input, f.path) {
			return t, errors.New("it is also an input, and writing would destroy that; choose another name")
		}
	}
	switch {
	case mode.IsDir():
		return t, errors.New("it is a directory")
	case !mode.IsRegular() && f.kind.FileOnly != "":
		return t, fmt.Errorf("it is not a regular file; %s", f.kind.FileOnly)
	case mode&fs.ModeDevice != 0 && !t.isHarmlessDevice():
		return t, errors.New("it is a device other than a terminal or " + os.DevNull)
	case t.descriptor != noDescriptor:
		return t, nil
	case mode&fs.ModeSocket != 0:
		return t, errors.New("it is a socket")
	case mode.IsRegular():
		if err := t.vetContent(f.kind); err != nil {
			return t, err
		}
	}
	return t, unix.Access(t.path(), unix.W_OK)
}

// inheritedForWriting is false for the descriptors that Go has opened, which all close on exec.
func inheritedForWriting(fd int) bool {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	status, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && own&unix.FD_CLOEXEC == 0 && status&unix.O_ACCMODE != unix.O_RDONLY
}

// isHarmlessDevice is false for all but two kinds, since on macOS even a character device may be a disk.
func (t target) isHarmlessDevice() bool {
	switch {
	case t.info.Mode()&fs.ModeCharDevice == 0:
		return false
	case sameFile(t.path(), os.DevNull):
		return true
	case t.descriptor != noDescriptor:
		return term.IsTerminal(t.descriptor)
	}
	// It goes by the name, since merely opening some devices sets them off.
	return strings.HasPrefix(t.name, "tty") && sameFile(t.dir+".", "/dev") || sameFile(t.dir+".", "/dev/pts")
}

// vetContent says why t, a regular file, may not be replaced.
func (t target) vetContent(kind Kind) error {
	if isOpenAs(t.info, os.Stdout) || isOpenAs(t.info, os.Stderr) {
		return errors.New("the command's own output goes there too, and would be lost")
	}
	if t.info.Size() == 0 {
		return nil
	}
	file, err := os.Open(t.path())
	if err != nil {
		return err
	}
	defer file.Close()
	if !kind.Recognize(io.NewSectionReader(file, 0, t.info.Size())) {
		return fmt.Errorf("it exists, and is not %s; choose another name, or remove it", kind.Name)
	}
	return nil
}
