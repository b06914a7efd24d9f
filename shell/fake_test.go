package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/commands"
	"github.com/lagom-os/lagom/shell/internal/console"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A fakeTask runs for share percent of the time, in turns of its slice.
type fakeTask struct {
	abi.Task
	share   time.Duration
	fixed   bool // EPERM for signals and settings
	handles bool // it survives signals
	endsAt  time.Time
}

// A fakeKernel has the shell's three threads (1, 4, 5), two idle tasks (2, 3)
// and a program of two threads (10, 11). Its time is synctest's.
type fakeKernel struct {
	boot     time.Time
	cpus     uint32
	rule     abi.SleepRule
	tasks    map[abi.TaskID]*fakeTask
	nextID   abi.TaskID
	maxTasks int
	log      string
	sent     []string // signals, as "id:number"

	roundRobin  bool
	reserve     abi.Reserve
	groups      sys.GroupSet
	onConfigure func(abi.TaskID) // before a task is changed

	busy        atomic.Bool
	probeErrors []error // for the next probes
	others      uint32
	failingTest string

	family
	readOnlyFiles
	fakeTracer
}

func newFakeKernel() *fakeKernel {
	k := &fakeKernel{boot: time.Now().Add(-time.Minute), cpus: 2, tasks: map[abi.TaskID]*fakeTask{}, nextID: 20, maxTasks: 100}
	k.reserve, k.groups = abi.Reserve{Runtime: 950 * time.Millisecond, Period: time.Second}, sys.GroupSet{}
	for _, id := range []abi.TaskID{1, 4, 5} {
		k.add(id, 1, "shell").WaitsIn = abi.NameOf("futex")
		k.tasks[id].Affinity = 1
	}
	k.add(2, 0, "idle0").fixed = true
	k.add(3, 0, "idle1").fixed = true
	k.add(10, 10, "server")
	k.add(11, 10, "server")
	return k
}

func (k *fakeKernel) uptime() time.Duration { return time.Since(k.boot) }

func (k *fakeKernel) add(id, program abi.TaskID, name string) *fakeTask {
	k.tasks[id] = &fakeTask{Task: abi.Task{ID: id, Program: program, Name: abi.NameOf(name), State: abi.Sleeping, Slice: abi.DefaultSlice, Affinity: k.online(), Started: k.uptime()}}
	return k.tasks[id]
}

// ids returns the ids of the live tasks above after.
func (k *fakeKernel) ids(after abi.TaskID) []abi.TaskID {
	k.listChildren()
	maps.DeleteFunc(k.tasks, func(_ abi.TaskID, t *fakeTask) bool { return !t.endsAt.IsZero() && !time.Now().Before(t.endsAt) })
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.tasks)), func(id abi.TaskID) bool { return id <= after })
}

// state describes all that a command can change.
func (k *fakeKernel) state() string {
	s := fmt.Sprint(k.rule, k.roundRobin, k.reserve, k.groups, k.trace.State)
	for _, id := range k.ids(0) {
		s += fmt.Sprint(" ", id, k.tasks[id].Task, k.tasks[id].endsAt)
	}
	return s
}

func (k *fakeKernel) PID() abi.TaskID { return 1 }

func (k *fakeKernel) System(r *abi.System) error {
	*r = abi.System{Uptime: k.uptime(), TotalMemory: 512 << 20, FreeMemory: 500<<20 + 4096, CPUs: k.cpus, Tasks: uint32(len(k.ids(0))), SleepRule: k.rule}
	r.RoundRobin, r.Reserve = k.roundRobin, k.reserve
	return nil
}

// CPUStats has CPU 0 a quarter busy, and the others idle.
func (k *fakeKernel) CPUStats(r *abi.CPUStats) error {
	up := k.uptime()
	ms := uint64(up.Milliseconds())
	r.Uptime, r.Admitted, r.Counters = up, k.admitted(r.CPU), abi.Counters{Idle: up}
	if r.CPU == 0 {
		r.Ready, r.Sleepers = 2, 1
		r.Counters = abi.Counters{
			Running: up * 24 / 100, Scheduling: up / 100, Idle: up * 75 / 100,
			Decisions: 4 * ms, ToOther: ms, ToSame: ms, ToIdle: ms, FromIdle: ms, TimerInterrupts: 2 * ms, IPIs: ms,
		}
		r.Counters.WakeWait[8] = ms
		r.Counters.WakeWait[20] = 1e6 // before any window
	}
	return nil
}

func (k *fakeKernel) Task(r *abi.Task) error {
	if !slices.Contains(k.ids(0), r.ID) {
		return syscall.ESRCH
	}
	t := k.tasks[r.ID]
	*r = t.Task
	r.Uptime = k.uptime()
	r.Counters.OnCPU += (r.Uptime - t.Started) * t.share / 100
	r.Counters.Turns = uint64(r.Counters.OnCPU / t.Slice)
	return nil
}

func (k *fakeKernel) Tasks(r *abi.Tasks) error {
	ids := k.ids(r.After)
	r.Count = uint32(min(len(ids), len(r.Batch)))
	for i, id := range ids[:r.Count] {
		r.Batch[i].ID, r.After = id, id
		if err := k.Task(&r.Batch[i]); err != nil {
			return err
		}
	}
	return nil
}

func (k *fakeKernel) Queue(r *abi.Queue) error {
	r.Count = 0
	for _, id := range k.ids(r.After) {
		if t := k.tasks[id]; t.State == abi.Runnable && t.CPU == r.CPU && int(r.Count) < len(r.Batch) {
			weight := abi.Weight(1024 / math.Pow(1.25, float64(t.Nice)))
			r.Batch[r.Count] = abi.QueueEntry{ID: id, Name: t.Name, Nice: t.Nice, Weight: weight, Slice: t.Slice, Lag: -1500, Deadline: 2 * time.Millisecond, Running: true}
			r.Threads[r.Count] = t.Thread
			e := &r.Batch[r.Count]
			e.Policy, e.Priority, e.Group = t.Policy, t.Priority, t.Group
			r.Count, r.After = r.Count+1, id
		}
	}
	return nil
}

func (k *fakeKernel) SetSleepRule(r *abi.SetSleepRule) error {
	r.Old, k.rule = k.rule, r.Rule
	return nil
}

func (k *fakeKernel) Spin(r *abi.Spin) error {
	if len(k.ids(0)) >= k.maxTasks {
		return syscall.EAGAIN
	}
	t := k.add(k.nextID, 0, "spin")
	k.nextID++
	t.State, t.Nice, t.share, t.CPU = abi.Runnable, r.Nice, 75, slices.Collect(r.Affinity.All())[0]
	t.Affinity &= r.Affinity
	r.ID, r.CPU = t.ID, t.CPU
	return nil
}

// block stands for a measurement, of which there is one at a time.
func (k *fakeKernel) block(d time.Duration) error {
	if !k.busy.CompareAndSwap(false, true) {
		return syscall.EBUSY
	}
	defer k.busy.Store(false)
	time.Sleep(d)
	return nil
}

func (k *fakeKernel) Probe(r *abi.Probe) error {
	if len(k.probeErrors) > 0 {
		err := k.probeErrors[0]
		k.probeErrors = k.probeErrors[1:]
		return err
	}
	r.CPU, r.Others, r.P50, r.P99, r.Max, r.Lag = 1, k.others, 42500, 180000, 1234567, 3*time.Millisecond
	for i := range r.Spinners {
		r.Ran[i] = time.Duration(i+1) * time.Millisecond
	}
	return k.block(time.Second)
}

func (k *fakeKernel) SelfTest(r *abi.SelfTest) error {
	tests := []string{"TestEevdf", "TestIdleTakesTurns", "TestIdleWake"}
	if int(r.Index) >= len(tests) {
		return syscall.ENOENT
	}
	r.Name = abi.NameOf(tests[r.Index])
	if !r.Run {
		return nil
	}
	r.Verdict, r.Elapsed, r.Len = abi.Pass, 1200*time.Millisecond, uint32(copy(r.Text[:], "one\ntwo\n"))
	if tests[r.Index] == k.failingTest {
		r.Verdict = abi.Fail
	} else if k.cpus == 1 {
		r.Verdict = abi.Skip
	}
	return k.block(r.Elapsed)
}

func (k *fakeKernel) Log(r *abi.Log) error {
	r.Len = uint32(copy(r.Text[:], k.log[r.Offset:]))
	r.Offset += uint64(r.Len)
	return nil
}

func (k *fakeKernel) changeable(id abi.TaskID) (*fakeTask, error) {
	switch {
	case !slices.Contains(k.ids(0), id):
		return nil, syscall.ESRCH
	case k.tasks[id].fixed:
		return nil, syscall.EPERM
	}
	return k.tasks[id], nil
}

// Kill stops or continues a whole program at once, or ends it or a task 5 ms later.
func (k *fakeKernel) Kill(id abi.TaskID, sig sys.Signal) error {
	if k.signalChild(id, sig) {
		return nil
	}
	t, err := k.changeable(id)
	if err == nil && sig != 0 {
		k.sent = append(k.sent, fmt.Sprintf("%d:%d", id, sig))
		for _, other := range k.tasks {
			switch {
			case other != t && other.Program != id:
			case sig == sys.SigStop:
				other.State = abi.Stopped
			case sig == sys.SigCont && other.State == abi.Stopped:
				other.State = abi.Sleeping
			case sig.Fatal() && !t.handles:
				other.endsAt = time.Now().Add(5 * time.Millisecond)
			}
		}
	}
	return err
}

// An output is a stream that a test may read while the shell writes.
type output struct {
	mu      sync.Mutex
	text    bytes.Buffer
	onWrite func()
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.onWrite != nil {
		o.onWrite()
	}
	return o.text.Write(p)
}

// take returns what has been written since it was last called.
func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.text.Reset()
	return o.text.String()
}

// A rig is a shell on a fake kernel.
type rig struct {
	*testing.T
	*fakeKernel
	sh             *interp.Shell
	stdout, stderr output
}

func withRig(t *testing.T, name string, test func(*rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{T: t, fakeKernel: newFakeKernel()}
			r.sh = interp.New(r.fakeKernel, commands.All(), console.NewInput(strings.NewReader("")), &r.stdout, &r.stderr, defaultWidth, defaultHeight)
			r.out, r.onChange = &r.stdout, r.sh.Jobs.Collect
			defer r.killChildren()
			test(r)
		})
	})
}

// run runs source as -c does.
func (r *rig) run(source string) (stdout, stderr string, s exit.Status) {
	s = r.sh.RunScript(source)
	return r.stdout.take(), r.stderr.take(), s
}

// pipeIn runs input as the shell does with TERM=dumb.
func (r *rig) pipeIn(input string) exit.Status {
	r.sh.In = console.NewInput(strings.NewReader(input))
	return r.sh.ServePipe()
}

// A keyboard types at a shell that runs on a terminal.
type keyboard struct {
	*rig
	keys   *io.PipeWriter
	status chan exit.Status
}

// terminal starts the shell on a terminal, which shows stderr too.
func (r *rig) terminal() keyboard {
	stdin, keys := io.Pipe()
	k := keyboard{r, keys, make(chan exit.Status, 1)}
	r.Cleanup(func() { keys.Close() })
	r.sh.In, r.sh.Stderr = console.NewInput(stdin), &r.stdout
	go func() { k.status <- r.sh.ServeTerminal() }()
	k.press("")
	return k
}

// press types, waits for a second, and returns what has appeared.
func (k keyboard) press(typed string) string {
	io.WriteString(k.keys, typed)
	time.Sleep(time.Second)
	synctest.Wait()
	return k.stdout.take()
}

// must runs source, which has to succeed in silence on stderr.
func (r *rig) must(source string) string {
	r.Helper()
	stdout, stderr, s := r.run(source)
	if s != exit.Success || stderr != "" {
		r.Fatalf("%s: %v, stderr %q", source, s, stderr)
	}
	return stdout
}

// values runs source, and returns some keys' values from each row of its JSON.
func (r *rig) values(source string, keys ...string) string {
	r.Helper()
	var rows []string
	for line := range strings.Lines(r.must(source)) {
		var row map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			r.Fatalf("%s: %q: %v", source, line, err)
		}
		var values []string
		for _, key := range keys {
			values = append(values, string(row[key]))
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return strings.Join(rows, "; ")
}

func equal[V comparable](r *rig, what string, got, want V) {
	r.Helper()
	if got != want {
		r.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}
