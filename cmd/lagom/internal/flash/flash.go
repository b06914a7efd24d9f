// Package flash writes an image to a whole disk, and takes care that the disk
// is one that can be spared.
package flash

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/lagom-os/lagom/cmd/lagom/internal/disk"
)

// A Job is an image and a disk that have passed every check. It keeps the disk
// to itself, so that nothing can mount it while the user is asked.
type Job struct {
	Disk Disk
	Size int64 // the image's

	image  *os.File
	target target
}

// A target is an open disk.
type target interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// settle sends what was written to the medium, and makes reads come from there.
	settle() error
}

type device struct{ *os.File }

// A Request says what to write where.
type Request struct {
	Image   string // the path of a Lagom disk image
	Device  string // that of a whole disk, or of an existing file
	BuiltIn bool   // the disk may be one of the computer's own
}

// Prepare opens an image and a disk, or says why it must not.
func Prepare(r Request) (*Job, error) { return r.prepare(inspect) }

func (r Request) prepare(inspect func(path string, image fs.FileInfo) (Disk, error)) (*Job, error) {
	image, info, err := openImage(r.Image)
	if err != nil {
		return nil, err
	}
	j := &Job{Size: info.Size(), image: image}
	if j.Disk, err = inspect(r.Device, info); err == nil {
		err = j.Disk.refusal(j.Size, r.BuiltIn)
	}
	if err != nil {
		image.Close()
		return nil, fmt.Errorf("will not write to %s: %w", r.Device, err)
	}
	if j.target, err = open(j.Disk.Path); err != nil {
		image.Close()
		return nil, err
	}
	return j, nil
}

// openImage refuses all but a whole Lagom disk image.
func openImage(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is not a regular file; the image comes first, and then the device", path)
	case info.Size() == 0:
		return nil, nil, fmt.Errorf("%s is empty", path)
	}
	image, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	if err := disk.Check(image); err != nil {
		image.Close()
		return nil, nil, fmt.Errorf("will not write %s: %w", path, err)
	}
	return image, info, nil
}

func inspect(path string, image fs.FileInfo) (Disk, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Disk{}, errors.Unwrap(err)
	case os.SameFile(info, image):
		return Disk{}, errors.New("it is the image itself")
	case info.Mode().IsRegular():
		uses, err := fileUses(info)
		return Disk{Path: path, Model: "a regular file", Size: info.Size(), uses: uses}, err
	}
	return inspectDevice(path, info)
}

func open(path string) (target, error) {
	// On Linux O_EXCL fails for a disk in any use, also one that cannot be seen from here.
	f, err := os.OpenFile(path, os.O_RDWR|os.O_EXCL, 0)
	switch {
	case errors.Is(err, syscall.EBUSY):
		return nil, fmt.Errorf("will not write to %s: it is mounted or otherwise in use", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; writing to a disk usually takes sudo", err)
	case err != nil:
		return nil, err
	}
	return device{f}, nil
}

// Close lets go of the image and the disk.
func (j *Job) Close() error { return errors.Join(j.target.Close(), j.image.Close()) }

// chunkSize is large enough to keep a slow stick busy, and small enough to show progress.
const chunkSize = 4 << 20

// Write copies the image to the start of the disk. What has reached the medium also goes to progress.
func (j *Job) Write(ctx context.Context, progress io.Writer) error {
	return j.eachChunk(ctx, progress, func(chunk []byte, at int64) error {
		if _, err := j.target.WriteAt(chunk, at); err != nil {
			return err
		}
		return j.target.settle()
	})
}

// Verify reads the disk back and compares it with the image.
func (j *Job) Verify(ctx context.Context, progress io.Writer) error {
	buffer := make([]byte, chunkSize)
	return j.eachChunk(ctx, progress, func(want []byte, at int64) error {
		got := buffer[:len(want)]
		if _, err := j.target.ReadAt(got, at); err != nil {
			return err
		}
		if bytes.Equal(got, want) {
			return nil
		}
		for ; got[0] == want[0]; got, want = got[1:], want[1:] {
			at++
		}
		return fmt.Errorf("byte %d of %s differs from the image's: the medium is faulty, or smaller than it claims", at, j.Disk.Path)
	})
}

func (j *Job) eachChunk(ctx context.Context, progress io.Writer, do func(chunk []byte, at int64) error) error {
	buffer := make([]byte, chunkSize)
	for at := int64(0); at < j.Size; at += chunkSize {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		chunk := buffer[:min(chunkSize, j.Size-at)]
		if _, err := j.image.ReadAt(chunk, at); err != nil {
			return fmt.Errorf("reading %s: %w", j.image.Name(), err)
		}
		if err := do(chunk, at); err != nil {
			return err
		}
		progress.Write(chunk) // a broken display is no reason to leave a disk half written
	}
	return nil
}
