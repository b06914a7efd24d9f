package linux

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func freeRoom(t *testing.T, dir string) uint64 {
	var s unix.Statfs_t
	check(t, unix.Statfs(dir, &s))
	return s.Bfree * uint64(s.Bsize)
}

func TestSparseFileTakesOnlyWhatIsWritten(t *testing.T) {
	const far = 1 << 40
	f := newFile(t, 0)
	_, err := f.WriteAt([]byte("x"), far)
	check(t, err)
	var s unix.Stat_t
	check(t, unix.Fstat(int(f.Fd()), &s))
	data, err := f.Seek(0, unix.SEEK_DATA)
	if s.Size != far+1 || s.Blocks > 64 || data != far {
		t.Errorf("%d bytes in %d blocks, from %d on (%v)", s.Size, s.Blocks, data, err)
	}
}

func TestFullFolderRefusesWritesUntilFilesAreRemoved(t *testing.T) {
	if !onLagom() {
		t.Skip("it would fill the host's disk")
	}
	dir := t.TempDir()
	before := freeRoom(t, dir)
	mapped := newFile(t, pageSize)
	m := mapFile(t, mapped, pageSize, unix.MAP_SHARED)
	f, err := os.Create(filepath.Join(dir, "big"))
	check(t, err)
	check(t, unix.Fallocate(int(f.Fd()), 0, 0, int64(freeRoom(t, dir)-1<<20)))
	f.Seek(0, io.SeekEnd)
	for err == nil {
		_, err = f.Write(make([]byte, 100_000))
	}
	wantError(t, "writing", err, unix.ENOSPC)
	made := 0
	for err = nil; err == nil; made++ {
		err = os.Mkdir(filepath.Join(dir, fmt.Sprint(made)), 0o777)
	}
	wantError(t, "mkdir", err, unix.ENOSPC)
	if panicOf(func() { m[0] = 1 }) == nil {
		t.Error("a mapping has found room for a page")
	}
	check(t, os.RemoveAll(dir))
	if left := freeRoom(t, "/tmp"); left > 1<<20 {
		t.Errorf("%d bytes are free while the file is open", left)
	}
	check(t, f.Close())
	m[0] = 1
	if after := freeRoom(t, "/tmp"); before-after > 2*uint64(pageSize) {
		t.Errorf("%d bytes are free, and %d were at first", after, before)
	}
}

func TestDevicesDoWhatTheirNamesSay(t *testing.T) {
	wantError(t, "/dev/null", os.WriteFile("/dev/null", []byte{1}, 0), nil)
	wantError(t, "/dev/full", os.WriteFile("/dev/full", []byte{1}, 0), unix.ENOSPC)
	first := func(path string) (b [16]byte) {
		f, err := os.Open(path)
		check(t, err)
		defer f.Close()
		b[0] = 1
		_, err = io.ReadFull(f, b[:])
		check(t, err)
		return b
	}
	if zeros, random := first("/dev/zero"), first("/dev/urandom"); zeros != [16]byte{} || random == first("/dev/random") {
		t.Errorf("got %v and %v", zeros, random)
	}
}

func TestPipesAreDifferentFiles(t *testing.T) {
	stat := func(f *os.File) os.FileInfo {
		info, err := f.Stat()
		check(t, err)
		return info
	}
	r, w := pipe(t)
	other, _ := pipe(t)
	if !os.SameFile(stat(r), stat(w)) || os.SameFile(stat(r), stat(other)) {
		t.Error("a pipe must be the same file as its other end, and as no other")
	}
}
