// Package trial is what the guest program bench and "lagom bench" agree on: the
// names of the trials, and the lines that the guest prints.
package trial

import (
	"slices"
	"time"
)

// A Name is one measurement that the guest can make.
type Name string

// The trials. What their reports hold is beside them.
const (
	Wakeup         Name = "wakeup"         // Samples
	LocalWakeup    Name = "local-wakeup"   // Samples
	ServiceAlone   Name = "service-alone"  // Samples
	ServiceBeside  Name = "service-beside" // Samples
	Timer          Name = "timer"          // Samples
	QuickTimer     Name = "quick-timer"    // Samples
	Sleep          Name = "sleep"          // Samples
	Collect        Name = "collect"        // Samples
	YieldToSibling Name = "yield-sibling"  // Samples
	Share          Name = "share"          // Value, in thousandths
	TaskMemory     Name = "task-memory"    // Value, in bytes
	YieldAlone     Name = "yield-alone"    // Value, in nanoseconds for each of Operations; so too the rest
	YieldPair      Name = "yield-pair"
	FutexTrip      Name = "futex-trip"
	PipeTrip       Name = "pipe-trip"
	YieldRaw       Name = "yield-raw"
	YieldPrograms  Name = "yield-programs" // the child is the guest's YieldPartner
	YieldPartner   Name = "yield-partner"
	DecideFew      Name = "decide-few"
	DecideMany     Name = "decide-many"
	DecideSleepers Name = "decide-sleepers"
	Compute        Name = "compute"
	Allocate       Name = "allocate"

	// These are plain Go. A sample is how late something is.
	SleepAlone         Name = "sleep-alone"    // Samples
	SleepBesideBusy    Name = "sleep-busy"     // Samples
	SleepBesideGarbage Name = "sleep-garbage"  // Samples
	ReadBesideBusy     Name = "read-busy"      // Samples
	TicksLost          Name = "ticks-lost"     // Value, in thousandths
	WakesPerTick       Name = "wakes-per-tick" // Value
	ManyTimers         Name = "many-timers"    // Value, in nanoseconds

	// Control runs ControlPath. Its Value is the periods that were missed, and those that pauses can explain are Excused.
	Control Name = "control"

	// These copy so much of standard input to standard output as InputSizes says. The Value is in MB/s.
	StreamCopy  Name = "stream-copy"  // in large writes
	StreamLines Name = "stream-lines" // in writes of 80 bytes

	// Start is the Greeting, which the host times. The guest has no more to do.
	Start Name = "start"

	// In these the guest runs a child, and the host fills in the report from QEMU's log.
	Lab  Name = "lab"  // the child is LabPath
	Exit Name = "exit" // the child is the guest's Fill
	Fill Name = "fill" // uses 256 MiB, and leaves them for the kernel to free
)

// WorstTimer is the guest's, beside Service's Stressors. Its Value is the greatest lateness, in nanoseconds.
const WorstTimer Name = "worst-timer"

// In these the guest calls Service's Server over loopback, beside its Batch. The Samples are the requests' times.
const (
	CallBesideNice0  Name = "call-beside-nice0"
	CallBesideNice19 Name = "call-beside-nice19"
)

// Answer is the body of what Service answers.
const Answer = "Hello\n"

// These trials are Service's. The Value is in nanoseconds for each of Operations.
const (
	TCPTrip     Name = "tcp-trip"
	UDPTrip     Name = "udp-trip"
	Connect     Name = "connect"
	CrowdedTrip Name = "crowded-trip"
	HTTPRequest Name = "http-request"
	Bulk        Name = "bulk" // an operation is a KiB
	FileCycle   Name = "file-cycle"
)

// In these Service answers HTTP on Port, and the host is the client and makes the report. For
// each, the host gets BeginPath, which is answered when all is ready, then measures, and gets EndPath.
const (
	FirstAnswer  Name = "first-answer"  // Value, in nanoseconds since QEMU's start
	PeakRate     Name = "peak-rate"     // Value, in requests a second
	RequestCost  Name = "request-cost"  // the guest makes this report. Its Value is the nanoseconds for each of Operations that the CPU was not idle
	BesideNice0  Name = "beside-nice0"  // Samples
	BesideNice19 Name = "beside-nice19" // Samples

	Port               = 80
	BeginPath, EndPath = "/begin", "/end"
)

// These are Service's too. Each prints a line when it has begun, and goes on until it is killed.
const (
	Batch        Name = "batch"
	Server       Name = "server" // answers HTTP on Port
	UDPFlood     Name = "udp-flood"
	ConnectFlood Name = "connect-flood"
	FileWork     Name = "file-work"
	ExecWork     Name = "exec-work"
	MemoryWork   Name = "memory-work" // again and again, a child faults a GiB in and exits
)

// Stressors are what runs beside WorstTimer.
var Stressors = []Name{UDPFlood, ConnectFlood, FileWork, ExecWork, MemoryWork}

// HasClient reports whether the host must call the guest.
func (n Name) HasClient() bool {
	return slices.Contains([]Name{FirstAnswer, PeakRate, RequestCost, BesideNice0, BesideNice19}, n)
}

// InService reports whether Service takes the guest's place for a trial.
func (n Name) InService() bool {
	return n.HasClient() || slices.Contains([]Name{TCPTrip, UDPTrip, Connect, CrowdedTrip, HTTPRequest, Bulk, FileCycle}, n)
}

// InputSizes are the bytes that the host has for a trial, and expects to get back.
var InputSizes = map[Name]int{StreamCopy: 16 << 20, StreamLines: 1 << 20}

// Where the guest finds the programs that it runs.
const (
	LabPath     = "/bin/lab"
	ControlPath = "/bin/control"
)

// A Child is another program, which a trial needs.
type Child struct{ Package, Path string }

// Service has the trials that need package net, whose start would otherwise count in Start.
var Service = Child{"./cmd/bench/service", "/bin/service"}

// Children has those of all the trials.
var Children = map[Name]Child{
	Lab:              {"./cmd/lab", LabPath},
	Control:          {"./examples/control", ControlPath},
	WorstTimer:       Service,
	CallBesideNice0:  Service,
	CallBesideNice19: Service,
}

// A Report is the outcome of a trial.
type Report struct {
	Trial      Name
	Value      float64         `json:",omitempty"`
	Operations int             `json:",omitempty"`
	Excused    float64         `json:",omitempty"` // how much of Value need not be the kernel's doing
	Samples    []time.Duration `json:",omitempty"`
	Where      string          `json:"-"` // the host's account of Value
}

// The guest prints Greeting and its kernel's release, and then for each trial
// ReportPrefix and a Report in JSON. Other lines are the kernel's, or errors.
const (
	Greeting     = "bench on "
	ReportPrefix = "report "
)

// Brief, as the guest's first argument, cuts the repeated operations to a tenth.
const Brief = "-brief"

// ModuleDir holds the modules that Linux's guest loads, in the order of their names.
const ModuleDir = "/modules"

// The guest calls the functions of these names around the measured part of a
// trial, where a log of its execution shows them.
const (
	BeginMark = "github.com/lagom-os/lagom/cmd/internal/trial/guest.beginMark"
	EndMark   = "github.com/lagom-os/lagom/cmd/internal/trial/guest.endMark"
)
