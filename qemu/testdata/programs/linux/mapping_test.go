package linux

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func newFile(t *testing.T, size int) *os.File {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	check(t, err)
	t.Cleanup(func() { f.Close() })
	check(t, f.Truncate(int64(size)))
	return f
}

func mapFile(t *testing.T, f *os.File, size, flags int) []byte {
	m, err := unix.Mmap(int(f.Fd()), 0, size, readWrite, flags)
	check(t, err)
	t.Cleanup(func() { unix.Munmap(m) })
	return m
}

func TestMappingsOfAFileShareOrKeepTheirWrites(t *testing.T) {
	f := newFile(t, pageSize)
	one, other, private := mapFile(t, f, pageSize, unix.MAP_SHARED), mapFile(t, f, pageSize, unix.MAP_SHARED), mapFile(t, f, pageSize, unix.MAP_PRIVATE)
	one[0] = 'a'
	f.WriteAt([]byte("b"), 1)
	private[2] = 'c'
	other[3] = 'd'
	check(t, unix.Madvise(one, unix.MADV_DONTNEED))
	file, err := os.ReadFile(f.Name())
	check(t, err)
	if got := fmt.Sprintf("%s %s %s %s", one[:4], other[:4], file[:4], private[:4]); got != "ab\x00d ab\x00d ab\x00d abc\x00" {
		t.Errorf("they hold %q", got)
	}
	check(t, errors.Join(os.Remove(f.Name()), f.Close(), unix.Madvise(private, unix.MADV_DONTNEED)))
	if private[2] != 0 || private[3] != 'd' {
		t.Errorf("once it is dropped, the private copy holds %q", private[:4])
	}
}

func TestSharedMemoryWithoutAFileSurvivesDontNeed(t *testing.T) {
	m, err := unix.Mmap(-1, 0, pageSize, readWrite, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	check(t, err)
	defer unix.Munmap(m)
	m[0] = 1
	if err := unix.Madvise(m, unix.MADV_DONTNEED); m[0] != 1 || err != nil {
		t.Errorf("it holds %d, %v", m[0], err)
	}
}

var sink byte

func TestTruncationTakesPagesFromMappings(t *testing.T) {
	f := newFile(t, 2*pageSize)
	m := mapFile(t, f, 2*pageSize, unix.MAP_SHARED)
	m[5], m[pageSize] = 1, 1
	check(t, f.Truncate(1))
	if panicOf(func() { sink = m[pageSize] }) == nil {
		t.Error("a page past the end can be read")
	}
	check(t, f.Truncate(int64(len(m))))
	if m[5] != 0 || m[pageSize] != 0 {
		t.Errorf("the old bytes have come back: %d and %d", m[5], m[pageSize])
	}
}

func TestFileCanBeWrittenFromItsOwnMapping(t *testing.T) {
	f := newFile(t, 8*pageSize)
	f.WriteAt([]byte("text"), 0)
	m := mapFile(t, f, 8*pageSize, unix.MAP_SHARED) // of which no page is present yet
	_, err := f.WriteAt(m[:4*pageSize], int64(2*len(m)))
	check(t, err)
	_, err = f.ReadAt(m[4*pageSize:], int64(2*len(m)))
	if got := m[4*pageSize:][:4]; string(got) != "text" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// Reading the source brings in the very page that the write is making, and the mapping must show the result.
func TestHoleCanBeWrittenFromItsOwnMapping(t *testing.T) {
	f := newFile(t, 2*pageSize)
	m := mapFile(t, f, 2*pageSize, unix.MAP_SHARED)
	copy(m[pageSize:], "text")
	_, err := f.WriteAt(m[pageSize-2:][:6], 0)
	check(t, err)
	got := make([]byte, 6)
	_, err = f.ReadAt(got, 0)
	if want := "\x00\x00text"; string(got) != want || string(m[:6]) != want || err != nil {
		t.Errorf("read %q, and the mapping has %q: %v", got, m[:6], err)
	}
}

func TestWriteToAHoleHasZerosAroundIt(t *testing.T) {
	size, at := 64*pageSize, 100
	f := newFile(t, 0)
	_, err := f.WriteAt(bytes.Repeat([]byte{0xff}, size), 0) // so that the free pages are not clear
	check(t, errors.Join(err, f.Truncate(0), f.Truncate(int64(size))))
	want := make([]byte, size)
	for offset := at; offset < size; offset += pageSize {
		want[offset] = 1
		_, err = f.WriteAt([]byte{1}, int64(offset))
		check(t, err)
	}
	if !bytes.Equal(mapFile(t, f, size, unix.MAP_SHARED), want) {
		t.Error("the file has bytes that were not written to it")
	}
}

func presentPages(t *testing.T, m []byte) int {
	vector := make([]byte, len(m)/pageSize)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&m[0])), uintptr(len(m)), uintptr(unsafe.Pointer(&vector[0])))
	check(t, errorOf(errno))
	return bytes.Count(vector, []byte{1})
}

func TestLockingFaultsPagesIn(t *testing.T) {
	const pages = 12
	fresh := func(flags int) []byte {
		m, err := unix.Mmap(-1, 0, pages*pageSize, readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|flags)
		check(t, err)
		t.Cleanup(func() { unix.Munmap(m) })
		return m
	}
	want := func(what string, m []byte, present int) {
		t.Helper()
		if got := presentPages(t, m); got != present {
			t.Errorf("%s: %d pages are present, want %d", what, got, present)
		}
	}
	m := fresh(0)
	want("untouched", m, 0)
	check(t, unix.Mlock(m[:3*pageSize]))
	want("mlock", m, 3)
	wantError(t, "dropping locked pages", unix.Madvise(m, unix.MADV_DONTNEED), unix.EINVAL)
	want("MAP_POPULATE", fresh(unix.MAP_POPULATE), pages)
	if onLagom() { // on Linux it takes privilege
		check(t, unix.Mlockall(unix.MCL_CURRENT|unix.MCL_FUTURE))
		want("MCL_CURRENT", m, pages)
		want("MCL_FUTURE", fresh(0), pages)
		check(t, unix.Munlockall())
		want("munlockall", fresh(0), 0)
	}
}

const (
	sharedWait, sharedWake = 0, 1
	lockPI, unlockPI       = 6, 7
)

func wordOf(m []byte) *uint32 { return (*uint32)(unsafe.Pointer(&m[8])) }

// inMapping makes a role that is given a word in a file. It maps a page more than the test, so that the addresses differ.
func inMapping(use func(word *uint32) error) func([]string) error {
	return func(args []string) error {
		fd, err := unix.Open(args[0], unix.O_RDWR, 0)
		if err != nil {
			return err
		}
		m, err := unix.Mmap(fd, 0, 2*pageSize, readWrite, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		return use(wordOf(m))
	}
}

func init() {
	roles["waiter"] = inMapping(func(word *uint32) error {
		for atomic.LoadUint32(word) == 0 {
			futex(word, sharedWait, 0, nil)
		}
		return nil
	})
	roles["holder"] = inMapping(func(word *uint32) error {
		atomic.StoreUint32(word, uint32(unix.Gettid()))
		fmt.Println("ready")
		for atomic.LoadUint32(word)&futexWaiters == 0 {
			nap()
		}
		_, err := futex(word, unlockPI, 0, nil)
		return err
	})
}

const futexWaiters = 1 << 31

func TestFutexInAFileWakesAnotherProgram(t *testing.T) {
	f := newFile(t, pageSize)
	word := wordOf(mapFile(t, f, pageSize, unix.MAP_SHARED))
	c := startChild(t, "waiter", f.Name())
	wake := func(operation uintptr) int {
		n, err := futex(word, operation, 1, nil)
		check(t, err)
		return n
	}
	eventually(t, "a waiter to wake", func() bool {
		if wake(futexWake) != 0 {
			t.Error("a private wake has reached it")
		}
		return wake(sharedWake) == 1
	})
	atomic.StoreUint32(word, 1)
	wake(sharedWake)
	c.finish()
}

func TestInheritingLockPassesBetweenPrograms(t *testing.T) {
	f := newFile(t, pageSize)
	word := wordOf(mapFile(t, f, pageSize, unix.MAP_SHARED))
	c := startChild(t, "holder", f.Name())
	c.says("ready")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, err := futex(word, lockPI, 0, timespec(time.Duration(time.Now().Add(patience).UnixNano())))
	if owner := atomic.LoadUint32(word) &^ futexWaiters; err != nil || owner != uint32(unix.Gettid()) {
		t.Errorf("the lock's owner is %d, %v; want %d", owner, err, unix.Gettid())
	}
	c.finish()
}
