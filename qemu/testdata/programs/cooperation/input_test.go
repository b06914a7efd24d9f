package cooperation

import (
	"io"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Tokens go round a ring of pipes. So input is always waiting, but only behind goroutines that are about to finish.
// Each has one slow request, and must not be held to be a hog for that ever after.
func TestBusyServerIsSparedSysmonsPolls(t *testing.T) {
	needDescriptor(t, "input never wakes sysmon")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const stations, work = 8, 100 * time.Microsecond
	const slowLap, firstCounted, laps = 10, 20, 220
	const requests = stations * (laps - firstCounted)
	var from, to [stations]*os.File
	for i := range stations {
		r, w, err := os.Pipe()
		check(t, err)
		t.Cleanup(func() { r.Close(); w.Close() })
		from[i], to[(i+1)%stations] = r, w
	}
	token := []byte{0}
	for i := 0; i < stations; i += 2 {
		_, err := to[i].Write(token)
		check(t, err)
	}

	var before, after unix.Rusage
	var ring sync.WaitGroup
	for i := range stations {
		ring.Go(func() {
			for lap := range laps {
				length := work
				if lap == slowLap {
					length = 10 * time.Millisecond
				}
				if lap == firstCounted && i == 0 {
					unix.Getrusage(unix.RUSAGE_SELF, &before)
				}
				if _, err := io.CopyN(io.Discard, from[i], 1); err != nil {
					t.Error(err)
				}
				for start := time.Now(); time.Since(start) < length; {
				}
				if _, err := to[i].Write(token); err != nil {
					t.Error(err)
				}
			}
		})
	}
	ring.Wait()
	check(t, unix.Getrusage(unix.RUSAGE_SELF, &after))
	sleeps := after.Nvcsw - before.Nvcsw
	if t.Logf("threads slept %d times in %d requests", sleeps, requests); sleeps > requests/8 {
		t.Error("want at most once in eight")
	}
}
