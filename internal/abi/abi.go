// Package abi holds what the kernel shares with programs and with the host: the
// scheduler's settings and events, the private system call's structs, the packed
// form of a command, and the console's frames. It imports nothing of the kernel's.
//
// The private call does what Linux does through exec, /proc and cgroup files.
// Its arguments are an operation, a pointer to that operation's struct and the
// struct's size. The kernel reads the fields marked "in" and fills the rest.
// An unknown operation is ENOSYS.
//
// A struct grows only at its end, as Linux's sched_attr does, so that a program
// outlives the release that it was built with. The kernel reads and fills just the
// size that it is given, and takes the fields beyond it as zero. A struct larger than
// the kernel's own is E2BIG, unless the extra bytes are zero. One that is smaller than
// in its first release is EINVAL.
package abi

import (
	"time"
)

// Syscall is the private call's number, "LG", far above any of Linux's.
const Syscall = 0x4c47

// An Op selects what the private call does. Each has the struct of its name.
type Op uintptr

// The operations.
const (
	OpSystem Op = iota + 1
	OpCPUStats
	OpTask
	OpTasks
	OpQueue
	OpSetSleepRule
	OpSpin
	OpProbe
	OpSelfTest
	OpLog
	OpSpawn
	OpTune
	OpGroup
	OpGroups
	OpMove
	OpMachine
	OpTrace
	OpTraceEvents
	OpTraceTasks
	OpStall
	OpFlush
	OpNetwork
	OpConfigure
	OpSockets
)

// FirstSize returns the size that an operation's struct had when it was first released.
func (op Op) FirstSize() uintptr { return uintptr(firstSizes[op]) }

var firstSizes = [...]uint16{
	OpSystem: 56, OpCPUStats: 672, OpTask: 176, OpTasks: 1416, OpQueue: 1552, OpSetSleepRule: 2, OpSpin: 24,
	OpProbe: 112, OpSelfTest: 1584, OpLog: 1040, OpSpawn: 32, OpTune: 24, OpGroup: 160, OpGroups: 184, OpMove: 132,
	OpMachine: 3272, OpTrace: 72, OpTraceEvents: 3864, OpTraceTasks: 2060, OpStall: 24, OpFlush: 8,
	OpNetwork: 464, OpConfigure: 65, OpSockets: 1424,
}

// A TaskID names a task. A program's pid is the id of its first task, and the
// first program's is 1.
type TaskID int32

// MaxTaskID is the highest id.
const MaxTaskID TaskID = 32767

// A Name is a short text, padded with NULs.
type Name [24]byte

// NameOf returns s as a Name, cut to fit.
func NameOf(s string) (n Name) {
	copy(n[:], s)
	return n
}

// Bytes returns the name without its padding.
func (n *Name) Bytes() []byte { return unpadded(n[:]) }

func unpadded(text []byte) []byte {
	for i, b := range text {
		if b == 0 {
			return text[:i]
		}
	}
	return text
}

// System describes the machine as a whole.
type System struct {
	Uptime      time.Duration
	TotalMemory uint64 // bytes that the page allocator manages
	FreeMemory  uint64
	CPUs        uint32
	Tasks       uint32
	SleepRule   SleepRule
	RoundRobin  bool // the fair class takes plain turns of BaselineQuantum instead of using EEVDF
	Reserve     Reserve
}

// CPUStats reads one CPU's counters. EINVAL: no such CPU.
type CPUStats struct {
	CPU      CPU           // in
	Uptime   time.Duration // when they were read
	Ready    uint32        // tasks that can run, the running one included
	Sleepers uint32        // tasks waiting for a time
	Admitted time.Duration // what its Deadline tasks may have of each second
	Counters Counters
}

// A State is a task's state, as the letter that ps prints.
type State byte

// The states.
const (
	Runnable        State = 'R'
	Sleeping        State = 'S'
	Uninterruptible State = 'D'
	Stopped         State = 'T'
	Ended           State = 'Z' // a program that has not been waited for
	Idle            State = 'I' // a CPU's idle task, with no work
)

// Task describes one task. ESRCH: no such task.
type Task struct {
	ID       TaskID        // in; 0 means the caller
	Program  TaskID        // its program's pid, or 0 for a kernel task
	Uptime   time.Duration // when it was read
	Started  time.Duration // the uptime at its start
	Name     Name
	WaitsIn  Name // such as "futex"; empty while it can run
	State    State
	Nice     Nice
	CPU      CPU // where it runs, or last ran
	Affinity CPUSet
	Slice    time.Duration
	Counters TaskCounters

	Policy                    Policy
	Priority                  Priority
	ResetOnFork               bool
	Boosted                   bool // it holds a lock that a more urgent task waits for
	Throttled                 bool // it is awake, but out of budget or its group is out of quota
	Group                     GroupID
	Runtime, Deadline, Period time.Duration // under the Deadline policy

	GoRelease Name // such as go1.26.8, if the kernel has a descriptor of its program's runtime
	Thread    Name // its own name, if it has been given one; Name is its program's
}

// Tasks lists tasks by rising id, a batch at a time. The list ends with the
// first batch that is empty.
type Tasks struct {
	After TaskID // in: list ids above this one; out: the value for the next batch
	Count uint32
	Batch [8]Task
}

// Queue lists the ready tasks of one CPU, batched as Tasks is. A batch shows
// one instant. EINVAL: no such CPU.
type Queue struct {
	CPU   CPU    // in
	After TaskID // in and out
	Count uint32
	Batch [24]QueueEntry

	Threads [24]Name // for each of Batch, as in Task
}

// A Weight is a fair task's claim on its CPU: 1024 at nice 0.
type Weight uint32

// A QueueEntry is one task's standing in its run queue.
type QueueEntry struct {
	ID        TaskID
	Name      Name
	Nice      Nice
	Eligible  bool
	Running   bool
	Throttled bool
	Policy    Policy // Weight, Lag and Deadline mean nothing unless it is fair
	Priority  Priority
	Group     GroupID // Lag and Deadline are among the others in it
	Weight    Weight
	Slice     time.Duration
	Lag       time.Duration // the CPU time that it is owed; negative if it is ahead
	Deadline  time.Duration // virtual time from the queue's mean to its deadline
}

// SetSleepRule sets the rule on every CPU. EINVAL: no such rule.
type SetSleepRule struct {
	Rule SleepRule // in
	Old  SleepRule
}

// Spin starts a kernel task that never sleeps, until a signal ends it.
// EINVAL: no usable CPU, or nice out of range. EAGAIN: out of ids or memory.
type Spin struct {
	Affinity CPUSet // in
	Nice     Nice   // in
	ID       TaskID
	CPU      CPU // where it was placed
}

// The limits of a Probe.
const (
	MaxProbeSpinners = 8
	MaxProbeSamples  = 10000
)

// Probe measures how soon a task runs when it is woken from another CPU while
// spinners share its own. It blocks for about 2 ms a sample, and 1.5 s at
// least with several spinners. EINVAL: a count out of range. ENODEV: there is
// one CPU. EBUSY: a probe or self-test is running. EAGAIN: out of ids or
// memory. ETIMEDOUT: a wake-up took seconds.
type Probe struct {
	Spinners      uint32 // in
	Samples       uint32 // in; out: fewer, if they took over 6 ms each, as under round robin
	CPU           CPU    // where the waiter and the spinners ran
	Others        uint32 // other tasks that were ready there at the start
	P50, P99, Max time.Duration
	Lag           time.Duration                   // the median that the waiter woke with
	Ran           [MaxProbeSpinners]time.Duration // each spinner's time on the CPU
}

// A Verdict is how a self-test ended.
type Verdict uint8

// The verdicts.
const (
	NotRun Verdict = iota
	Pass
	Fail
	Skip
)

// SelfTest names a self-test and, if asked, runs it, which blocks for up to a
// few seconds. ENOENT: Index is past the last. EBUSY: as for Probe.
type SelfTest struct {
	Index   uint32 // in
	Run     bool   // in
	Verdict Verdict
	Name    Name
	Elapsed time.Duration
	Len     uint32
	Text    [1536]byte // its figures and any cause of failure, in whole lines
}

// Log reads the kernel's log, of which the newest part is kept. Len is 0 at
// the end.
type Log struct {
	Offset uint64 // in: bytes logged before those wanted; out: the value for the next call
	Len    uint32
	Text   [1024]byte
}

// Flush waits until the serial port and the screen have had all output, so that
// neither disturbs a measurement.
type Flush struct {
	Within time.Duration // in: it gives up after so long
}

// Spawn starts a packed program as the caller's child, for wait4 to collect. It
// has the calling thread's attributes and group, as a new thread would, and is
// killed if the calling program ends first.
// ENOENT, EACCES, ENOEXEC, E2BIG, EBADF, ENOMEM and EAGAIN mean what they do
// for Linux's fork and exec.
type Spawn struct {
	Command uintptr  // in: the address of a packed Command
	Len     uint32   // in: its length
	Files   [3]int32 // in: the caller's descriptors that become 0, 1 and 2
	Stopped bool     // in: it waits for SIGCONT, so that its settings can be changed first
	PID     TaskID
	Joins   bool // in: it is in the caller's process group, and does not lead a new one
}

// Tune changes what all CPUs share. System reads it. EINVAL: a Reserve whose
// period is out of range or shorter than its runtime.
type Tune struct {
	SetRoundRobin, RoundRobin bool    // in
	SetReserve                bool    // in
	Reserve                   Reserve // in
}
