package linux

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

const (
	tree   = "testdata/tree"
	digits = tree + "/inner/digits"
)

func TestFilesCanBeReadAndListed(t *testing.T) {
	check(t, fstest.TestFS(os.DirFS(tree), "a.txt", "inner/digits", "inner/empty", "inner.d/b.txt"))
	for _, path := range []string{digits, "./testdata//tree/inner.d/../inner/digits"} {
		if got, err := os.ReadFile(path); string(got) != "0123456789" || err != nil {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	entries, err := os.ReadDir(tree + "/inner")
	if err != nil || len(entries) != 2 || entries[0].Name() != "digits" || entries[1].Name() != "empty" {
		t.Errorf("inner holds %v (%v), want digits and empty", entries, err)
	}
}

func TestRelativePathsFollowTheWorkingDirectory(t *testing.T) {
	t.Chdir(tree)
	if got, err := os.ReadFile("a.txt"); string(got) != "first\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFileCanBeMapped(t *testing.T) {
	f, err := os.Open(digits)
	check(t, err)
	defer f.Close()
	data, err := unix.Mmap(int(f.Fd()), 0, 12, readWrite, unix.MAP_PRIVATE)
	check(t, err)
	data[0] = 'x'
	if file, err := os.ReadFile(digits); string(data) != "x123456789\x00\x00" || string(file) != "0123456789" {
		t.Errorf("the mapping holds %q, and the file %q (%v)", data, file, err)
	}
}

func TestPathErrors(t *testing.T) {
	for path, want := range map[string]error{
		"":                unix.ENOENT,
		tree + "/missing": unix.ENOENT,
		tree + "/inne":    unix.ENOENT,
		digits + "/":      unix.ENOTDIR,
		digits + "/below": unix.ENOTDIR,
		tree:              unix.EISDIR,
	} {
		_, err := os.ReadFile(path)
		wantError(t, path, err, want)
	}
}

func TestWritesAreRefused(t *testing.T) {
	if !onLagom() {
		t.Skip("only Lagom's files are read-only")
	}
	for what, err := range map[string]error{
		"create":    os.WriteFile(tree+"/new", nil, 0o666),
		"overwrite": os.WriteFile(digits, nil, 0o666),
		"truncate":  os.Truncate(digits, 0),
		"remove":    os.Remove(digits),
		"rename":    os.Rename(digits, tree+"/new"),
		"mkdir":     os.Mkdir(tree+"/new", 0o777),
		"chmod":     os.Chmod(digits, 0o777),
		"link":      os.Link(digits, tree+"/new"),
		"symlink":   os.Symlink(digits, tree+"/new"),
	} {
		wantError(t, what, err, unix.EROFS)
	}
}

// Each read is into pages that are not yet present, so it takes long enough to overlap another.
func TestReadersOfOneFileGetDifferentBytes(t *testing.T) {
	const readers, piece = 4, 128 << 10
	self, err := os.Open(os.Args[0])
	check(t, err)
	defer self.Close()
	info, err := self.Stat()
	check(t, err)
	fd := int(self.Fd())
	for range 3 {
		_, err := unix.Seek(fd, 0, unix.SEEK_SET)
		check(t, err)
		var total atomic.Int64
		var wg sync.WaitGroup
		for range readers {
			room, err := unix.Mmap(-1, 0, int(info.Size())+2*piece, readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
			check(t, err)
			wg.Go(func() {
				defer unix.Munmap(room)
				for at, n := 0, 1; n > 0; at += n {
					n, _ = unix.Read(fd, room[at:][:piece])
					total.Add(int64(n))
				}
			})
		}
		wg.Wait()
		end, err := unix.Seek(fd, 0, unix.SEEK_CUR)
		if total.Load() != info.Size() || end != info.Size() {
			t.Fatalf("they read %d bytes and ended at %d (%v), in a file of %d", total.Load(), end, err, info.Size())
		}
	}
}

func TestDescriptorsSurviveTheTablesGrowth(t *testing.T) {
	first, err := unix.Open(digits, unix.O_RDONLY, 0)
	check(t, err)
	fds := []int{first}
	for _, lowest := range []int{31, 447, 448, 896, 1000} {
		fd, err := unix.FcntlInt(uintptr(first), unix.F_DUPFD, lowest)
		check(t, err)
		fds = append(fds, fd)
	}
	for i, fd := range fds { // they share one offset
		var b [1]byte
		if _, err := unix.Read(fd, b[:]); b[0] != '0'+byte(i) {
			t.Errorf("descriptor %d reads %q (%v), want digit %d", fd, b, err, i)
		}
		check(t, unix.Close(fd))
	}
}
