package linux

import (
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

// If it does block, the test hangs.
func TestLoopWithNoCallsDoesNotBlockACollection(t *testing.T) {
	var stop atomic.Bool
	var spinning atomic.Int32
	defer stop.Store(true)
	n := int32(runtime.GOMAXPROCS(0))
	for range n {
		go func() {
			for spinning.Add(1); !stop.Load(); {
			}
		}()
	}
	eventually(t, "the loops to start", func() bool { return spinning.Load() == n })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	runtime.GC()
	if runtime.ReadMemStats(&after); after.NumGC == before.NumGC {
		t.Error("there was no collection")
	}
}

func TestVectorsSurviveSwitchesAndHandlers(t *testing.T) {
	editAction(t, unix.SIGUSR2, func(a *action) { a.handler = vectorWiper() })
	cpu := sched.CPUs{twoCPUs(t)[1]}
	var threads []*sched.Thread
	for seed := range byte(3) {
		thread := start(t, func() {
			var in vectors
			rand.NewChaCha8([32]byte{seed}).Read(in[:])
			for begun := time.Now(); time.Since(begun) < 400*time.Millisecond; {
				out := in
				if holdVectors(&in, &out, 500_000); out != in {
					t.Errorf("the registers held\n%x\nand then\n%x", in, out)
					return
				}
			}
		}, cpu, sched.Slice(500*time.Microsecond))
		defer pester(t, thread.ID(), unix.SIGUSR2)()
		threads = append(threads, thread)
	}
	for _, thread := range threads {
		thread.Wait()
	}
}

// crunch keeps floating-point values in registers, and runs the library's
// vector code.
func crunch(seed int) (result [sha256.Size]byte) {
	data := make([]byte, 32<<10)
	a, b, c, d := float64(seed), 0.5, 0.25, 0.125
	for i := range data {
		a, b, c, d = b*0.75+c, c*0.5-d, math.Sqrt(d*d+1), a/3
		data[i] = byte(math.Float64bits(a + b + c + d))
	}
	copy(data[1:], data)
	return sha256.Sum256(data)
}

func TestVectorsSurviveConstantPreemption(t *testing.T) {
	var want [6][sha256.Size]byte
	for seed := range want {
		want[seed] = crunch(seed)
	}
	var workers sync.WaitGroup
	for seed := range want {
		workers.Go(func() {
			for begun := time.Now(); time.Since(begun) < 500*time.Millisecond; {
				if crunch(seed) != want[seed] {
					t.Errorf("goroutine %d got a wrong answer", seed)
					return
				}
				runtime.ReadMemStats(new(runtime.MemStats)) // stops the world, and so preempts the others
			}
		})
	}
	workers.Wait()
}
