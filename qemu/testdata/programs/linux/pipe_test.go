package linux

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// rawPipe returns a pipe that Go's poller knows nothing of.
func rawPipe(t *testing.T, flags int) (r, w int) {
	var fds [2]int
	check(t, unix.Pipe2(fds[:], flags))
	t.Cleanup(func() { unix.Close(fds[0]); unix.Close(fds[1]) })
	return fds[0], fds[1]
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestPipeCarriesMoreThanItHoldsAndThenEnds(t *testing.T) {
	r, w := pipe(t)
	sent := make([]byte, 1<<20+1)
	rand.NewChaCha8([32]byte{}).Read(sent)
	go func() { w.Write(sent); w.Close() }()
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes and %v, want the %d that were sent", len(got), err, len(sent))
	}
}

func TestPipeKeepsSmallWritesWhole(t *testing.T) {
	const writers, writes, size = 4, 50, 3000
	r, w := rawPipe(t, 0)
	var all sync.WaitGroup
	defer all.Wait()
	for id := range byte(writers) {
		all.Go(func() {
			for range writes {
				unix.Write(w, bytes.Repeat([]byte{id}, size))
			}
		})
	}
	record := make([]byte, size)
	for range writers * writes {
		if n, err := unix.Read(r, record); n != size || bytes.Count(record, record[:1]) != size {
			t.Errorf("got %d bytes and %v, want a record from one writer", n, err)
		}
	}
}

func TestPipeThatWouldBlock(t *testing.T) {
	r, w := rawPipe(t, unix.O_NONBLOCK)
	data := make([]byte, 2<<20)
	_, err := unix.Read(r, data)
	wantError(t, "reading an empty pipe", err, unix.EAGAIN)
	if n, err := unix.Write(w, data); n != 16*pageSize || err != nil {
		t.Errorf("filling it: got %d, %v", n, err)
	}
	_, err = unix.Write(w, data[:1])
	wantError(t, "writing to a full pipe", err, unix.EAGAIN)
	_, err = unix.Write(r, data[:1])
	wantError(t, "writing to the wrong end", err, unix.EBADF)
}

func TestPipeDeadline(t *testing.T) {
	r, _ := pipe(t)
	check(t, r.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
	_, err := r.Read(make([]byte, 1))
	wantError(t, "reading", err, os.ErrDeadlineExceeded)
}

func TestClosingAPipeBreaksItForAWriterThatWaits(t *testing.T) {
	r, w := pipe(t)
	time.AfterFunc(20*time.Millisecond, func() { r.Close() })
	_, err := w.Write(make([]byte, 2<<20))
	wantError(t, "writing", err, unix.EPIPE)
}

// The kernel copies with interrupts off, where it cannot take a page fault.
func TestPipeCopiesThroughAbsentPages(t *testing.T) {
	const size, start = 3 * 4096, 4000 // so that each piece straddles two pages
	var ends [2]int
	check(t, unix.Pipe(ends[:]))
	defer unix.Close(ends[0])
	defer unix.Close(ends[1])
	untouched := func() []byte {
		pages, err := unix.Mmap(-1, 0, start+size, readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		check(t, err)
		t.Cleanup(func() { unix.Munmap(pages) })
		return pages[start:]
	}
	for _, piece := range [][]byte{untouched(), []byte("end")} {
		if n, err := unix.Write(ends[1], piece); n != len(piece) {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
		}
	}
	for _, want := range []string{string(make([]byte, size)), "end"} {
		got := untouched()
		if n, err := unix.Read(ends[0], got); n != len(want) || string(got[:n]) != want {
			t.Fatalf("read %d bytes (%v), want the %d that were written", n, err, len(want))
		}
	}
}
