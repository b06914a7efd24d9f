package sched

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// wantThreadsLike checks n threads at once, which makes the runtime clone those
// that it lacks.
func wantThreadsLike(t *testing.T, n int, want inForce) {
	var locked, ended sync.WaitGroup
	locked.Add(n)
	for range n {
		ended.Go(func() {
			runtime.LockOSThread()
			if got := inForceFor(t, self); got != want {
				t.Errorf("thread %d has %v, want %v", threadID(), got, want)
			}
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}

func TestSettingsReachNoOtherThread(t *testing.T) {
	ordinary := inForceFor(t, self)
	for range 5 {
		check(t, Run(func() { wantThreadsLike(t, 16, ordinary) }, MaxNice, lastCPU(t)))
		wantThreadsLike(t, 16, ordinary)
	}
}

func TestNestedRunInheritsNothing(t *testing.T) {
	var got inForce
	var inner error
	check(t, Run(func() { inner = Run(func() { got = inForceFor(t, self) }) }, MaxNice, lastCPU(t)))
	check(t, inner)
	if want := inForceFor(t, self); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// usedFirstThread is found out before the tests, which could put the first
// thread out of use. With one P, a new goroutine runs on its creator's thread.
var usedFirstThread bool

func TestMain(m *testing.M) {
	procs := runtime.GOMAXPROCS(1)
	for range 50 {
		onDoomedThread(func() { usedFirstThread = usedFirstThread || unix.Gettid() == os.Getpid() })
	}
	runtime.GOMAXPROCS(procs)
	m.Run()
}

func TestFirstThreadIsNeverUsed(t *testing.T) {
	if usedFirstThread {
		t.Error("a function ran on the program's first thread")
	}
}

func TestThreadEndsWithItsFunction(t *testing.T) {
	for name, end := range map[string]func(){"return": func() {}, "Goexit": runtime.Goexit} {
		var id ThreadID
		thread, err := Go(func() { id = threadID(); end() })
		check(t, err)
		thread.Wait()
		if thread.ID() != id {
			t.Errorf("%s: ID is %d, and the function ran on %d", name, thread.ID(), id)
		}
		for start := time.Now(); unix.Tgkill(os.Getpid(), int(id), 0) != unix.ESRCH; time.Sleep(time.Millisecond) {
			if time.Since(start) > 5*time.Second {
				t.Fatalf("%s: the thread lives on", name)
			}
		}
	}
}

func TestEachThreadAddsToGOMAXPROCS(t *testing.T) {
	before, release := runtime.GOMAXPROCS(0), make(chan struct{})
	var threads []*Thread
	for range 3 {
		thread, err := Go(func() { <-release })
		check(t, err)
		threads = append(threads, thread)
	}
	if _, err := Go(func() {}, CPUs{maxCPU}); err == nil {
		t.Error("a thread started on a CPU that does not exist")
	}
	during := runtime.GOMAXPROCS(0)
	close(release)
	for _, thread := range threads {
		thread.Wait()
	}
	if after := runtime.GOMAXPROCS(0); during != before+3 || after != before {
		t.Errorf("GOMAXPROCS was %d, then %d with 3 threads, then %d", before, during, after)
	}
}

func TestNilFunctionIsAnError(t *testing.T) {
	if _, err := Go(nil); !errors.Is(err, errNoFunction) || !errors.Is(Run(nil), errNoFunction) {
		t.Errorf("Go: %v; Run: %v", err, Run(nil))
	}
}

func panicWithEOF() { panic(io.EOF) }

func TestRunPassesOnAPanicWithItsStack(t *testing.T) {
	defer func() {
		p, ok := recover().(*Panic)
		if !ok || p.Value != io.EOF || !errors.Is(p, io.EOF) || !strings.Contains(p.Error(), "panicWithEOF") {
			t.Errorf("recovered %v, want EOF and a stack with panicWithEOF", p)
		}
	}()
	check(t, Run(panicWithEOF))
}

func TestRunPassesOnGoexit(t *testing.T) {
	var wg sync.WaitGroup
	wg.Go(func() { t.Errorf("Run returned %v", Run(runtime.Goexit)) })
	wg.Wait()
}

func TestPanicUnderGoEndsTheProgramBeforeWaitReturns(t *testing.T) {
	const inChild = "SCHED_TEST_PANIC"
	switch {
	case onLagom():
		t.Skip("it needs exec")
	case os.Getenv(inChild) != "":
		thread, err := Go(panicWithEOF)
		check(t, err)
		thread.Wait()
		return
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), inChild+"=1")
	output, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "panicWithEOF") {
		t.Errorf("got %v, want a crash in panicWithEOF:\n%s", err, output)
	}
}
