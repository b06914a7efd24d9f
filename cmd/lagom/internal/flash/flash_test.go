package flash

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lagom-os/lagom/cmd/lagom/internal/disk"
	"github.com/lagom-os/lagom/image"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err mentions want, or is nil if want is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

// noise writes a file of random bytes.
func noise(t *testing.T, name string, size int) (path string, data []byte) {
	path, data = filepath.Join(t.TempDir(), name), make([]byte, size)
	rand.NewChaCha8([32]byte{name[0]}).Read(data)
	check(t, os.WriteFile(path, data, 0o600))
	return path, data
}

// imageSize ends within a chunk.
const imageSize = 9*chunkSize + 3*sectorSize

// lagomImage writes a Lagom disk image, with noise for a kernel and after its end.
func lagomImage(t *testing.T) (path string, data []byte) {
	kernelPath, kernel := noise(t, "kernel", chunkSize)
	path = filepath.Join(filepath.Dir(kernelPath), "image")
	f, err := os.Create(path)
	check(t, err)
	defer f.Close()
	loader, err := disk.NewLoader(t.Context(), image.ARM64)
	check(t, err)
	check(t, loader.Write(f, kernel))
	_, err = f.WriteAt(kernel[:3*sectorSize], 9*chunkSize)
	check(t, err)
	data, err = os.ReadFile(path)
	check(t, err)
	return path, data
}

func prepare(t *testing.T) (j *Job, image, before []byte) {
	imagePath, image := lagomImage(t)
	diskPath, before := noise(t, "disk", imageSize+1000)
	j, err := Prepare(Request{Image: imagePath, Device: diskPath})
	check(t, err)
	t.Cleanup(func() { j.Close() })
	return j, image, before
}

func TestWriteReplacesTheStartAndReportsEveryByte(t *testing.T) {
	j, image, before := prepare(t)
	var written, verified bytes.Buffer
	check(t, j.Write(t.Context(), &written))
	check(t, j.Verify(t.Context(), &verified))
	after, err := os.ReadFile(j.Disk.Path)
	check(t, err)
	if !bytes.Equal(after, append(image, before[imageSize:]...)) {
		t.Error("the disk is not the image followed by what it had")
	}
	if written.Len() != imageSize || verified.Len() != imageSize {
		t.Errorf("progress counted %d and %d bytes of %d", written.Len(), verified.Len(), imageSize)
	}
}

// A faulty target spoils writes.
type faulty struct {
	target
	write func(t target, p []byte, at int64) (int, error)
}

func (f faulty) WriteAt(p []byte, at int64) (int, error) { return f.write(f.target, p, at) }

func TestAFaultyMediumIsFoundOut(t *testing.T) {
	tests := []struct {
		name  string
		write func(t target, p []byte, at int64) (int, error)
		want  string
	}{
		{"the last bit flips", func(t target, p []byte, at int64) (int, error) {
			if p = bytes.Clone(p); at+int64(len(p)) == imageSize {
				p[len(p)-1] ^= 1
			}
			return t.WriteAt(p, at)
		}, "byte 37750271 of "},
		{"addresses wrap around", func(t target, p []byte, at int64) (int, error) { return t.WriteAt(p, at%chunkSize) }, "byte 0 of "},
		{"it is pulled out", func(target, []byte, int64) (int, error) { return 0, syscall.EIO }, "input/output error"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			j, _, _ := prepare(t)
			j.target = faulty{j.target, test.write}
			err := j.Write(t.Context(), io.Discard)
			if err == nil {
				err = j.Verify(t.Context(), io.Discard)
			}
			wantError(t, err, test.want)
		})
	}
}

func TestWriteStopsWhenCancelled(t *testing.T) {
	j, _, before := prepare(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := j.Write(ctx, io.Discard)
	if after, _ := os.ReadFile(j.Disk.Path); !errors.Is(err, context.Canceled) || !bytes.Equal(after, before) {
		t.Errorf("the error is %v, and the disk is unchanged: %t", err, bytes.Equal(after, before))
	}
}

func TestPrepareRefuses(t *testing.T) {
	image, _ := lagomImage(t)
	small, _ := noise(t, "small", imageSize-1)
	empty, _ := noise(t, "empty", 0)
	dir := t.TempDir()
	link, missing, fifo := filepath.Join(dir, "link"), filepath.Join(dir, "missing"), filepath.Join(dir, "fifo")
	check(t, os.Symlink(image, link))
	check(t, syscall.Mkfifo(fifo, 0o600))
	for _, test := range []struct{ name, image, disk, want string }{
		{"a disk one byte too small", image, small, "too small: it has 37,750,271 bytes, and the image 37,750,272"},
		{"the image under another name", image, link, "the image itself"},
		{"a disk that does not exist", image, missing, "no such file"},
		{"a directory", image, dir, "neither a disk nor a regular file"},
		{"a pipe", image, fifo, "neither a disk nor a regular file"},
		{"a missing image", missing, small, "no such file"},
		{"an empty image", empty, small, "is empty"},
		{"the disk before the image", small, image, "not a disk image"},
		{"an image that is no file", fifo, small, "the image comes first"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := Prepare(Request{Image: test.image, Device: test.disk})
			wantError(t, err, test.want)
		})
	}
}

func TestBuiltInDiskIsOpenedOnlyOnRequest(t *testing.T) {
	image, _ := lagomImage(t)
	device, _ := noise(t, "disk", 1)
	builtIn := func(path string, _ fs.FileInfo) (Disk, error) {
		return Disk{Path: path, Model: "Acme SSD", Size: 512e9, BuiltIn: true}, nil
	}
	_, err := Request{Image: image, Device: device}.prepare(builtIn)
	wantError(t, err, "own disks (Acme SSD, 512 GB), and not a stick or a card; to erase it all the same, add -built-in")
	j, err := Request{Image: image, Device: device, BuiltIn: true}.prepare(builtIn)
	check(t, err)
	check(t, j.Close())
}
