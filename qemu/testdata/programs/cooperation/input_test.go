package cooperation

import (
	"io"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// Tokens go round a ring of pipes. So input is always waiting, but only behind goroutines that are about to finish.
// Each is slow on its first lap, as a cold handler is, and must not be held to be a hog for that ever after.
func TestBusyServerIsSparedSysmonsPolls(t *testing.T) {
	var self abi.Task
	if check(t, abi.Call(&self)); self.GoRelease == (abi.Name{}) {
		t.Skip("without a descriptor, input never wakes sysmon")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const stations, laps, work = 8, 200, 100 * time.Microsecond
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
	check(t, unix.Getrusage(unix.RUSAGE_SELF, &before))
	for i := range stations {
		ring.Go(func() {
			for length, lap := 30*work, 0; lap < laps; length, lap = work, lap+1 {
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
	if t.Logf("threads slept %d times in %d requests", sleeps, stations*laps); sleeps > stations*laps/4 {
		t.Error("want at most once in four")
	}
}
