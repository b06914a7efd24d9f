//go:build conformance

package conformance

import (
	"go/build"
	"path/filepath"
)

// leastPasses is how many top-level tests and examples must pass on each architecture.
const leastPasses = 2150

// A suite is the tests of one package, run with -short. None is left out.
type suite struct {
	path  string
	run   string   // the pattern of -run; empty for all
	flags []string // for lagom: what the tests expect to find on the machine
	quick bool     // also run by go test -short
}

var suites = []suite{
	{path: "compress/flate"},
	{path: "container/heap"},
	{path: "context", quick: true},
	{path: "crypto/sha256"},
	{path: "crypto/tls"},
	{path: "encoding/json"},
	{path: "io/fs"},
	{path: "math/rand/v2"},
	{path: "net"},
	{path: "net/http"},
	{path: "net/http/httptest", quick: true},
	{path: "os", flags: []string{"-share", "/usr/bin:ro", "-add", "./commands/pwd", "-add", "./commands/hostname"}},
	{path: "os/exec"},
	{path: "os/signal"},
	{path: "path/filepath", flags: []string{"-add", filepath.Join(build.Default.GOROOT, "src/unicode") + "/."}, quick: true},
	{path: "runtime", run: runtimeTests},
	{path: "runtime/debug"},
	{path: "runtime/metrics"},
	{path: "runtime/pprof"},
	{path: "sort"},
	{path: "sync", quick: true},
	{path: "sync/atomic"},
	{path: "time"},
}

// runtimeTests are those of the scheduler, the collector and stacks. Much of the
// rest of that package's suite builds and starts other programs.
const runtimeTests = `^Test(StopTheWorldDeadlock|Yield|GoroutineParallelism$|BlockLocked|TimerFairness|Preempt|` +
	`PingPongHog|SchedLocalQueue|StealOrder|LockOSThread$|LockOSThreadNesting|NetpollBreak|` +
	`Chan|Nonblock[RS]|SelfSelect|Select|PseudoRandomSend|MultiConsumer|ShrinkStack|NoShrinkStack|` +
	`Gc(Deep|Map|Array|Rescan|Last)|PeriodicGC|UserForcedGC|ReadMemStats$|Sema|RWMutex|ParallelRWMutex|` +
	`Finalizer(Type|Interface|Zero|OnGlobal)|Cleanup|Stack(Mem|Growth|Cache)|DeferLeafSigpanic|` +
	`SetPanicOnFault|Mem(move|clr)$)`
