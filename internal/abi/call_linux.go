package abi

import (
	"syscall"
	"unsafe"
)

// A Request is a pointer to one of the private call's structs.
type Request[T any] interface {
	*T
	op() Op
}

func (*System) op() Op       { return OpSystem }
func (*CPUStats) op() Op     { return OpCPUStats }
func (*Task) op() Op         { return OpTask }
func (*Tasks) op() Op        { return OpTasks }
func (*Queue) op() Op        { return OpQueue }
func (*SetSleepRule) op() Op { return OpSetSleepRule }
func (*Spin) op() Op         { return OpSpin }
func (*Probe) op() Op        { return OpProbe }
func (*SelfTest) op() Op     { return OpSelfTest }
func (*Log) op() Op          { return OpLog }
func (*Spawn) op() Op        { return OpSpawn }
func (*Tune) op() Op         { return OpTune }
func (*Group) op() Op        { return OpGroup }
func (*Groups) op() Op       { return OpGroups }
func (*Flush) op() Op        { return OpFlush }
func (*Move) op() Op         { return OpMove }
func (*Machine) op() Op      { return OpMachine }
func (*Trace) op() Op        { return OpTrace }
func (*TraceEvents) op() Op  { return OpTraceEvents }
func (*TraceTasks) op() Op   { return OpTraceTasks }
func (*Stall) op() Op        { return OpStall }
func (*Network) op() Op      { return OpNetwork }
func (*Configure) op() Op    { return OpConfigure }
func (*Sockets) op() Op      { return OpSockets }

// Call makes the private call from a program. An error is a syscall.Errno; on
// Linux it is always ENOSYS.
func Call[T any, R Request[T]](request R) error {
	_, _, errno := syscall.Syscall(Syscall, uintptr(request.op()), uintptr(unsafe.Pointer(request)), unsafe.Sizeof(*request))
	if errno != 0 {
		return errno
	}
	return nil
}

// RawCall is Call for a thread that must not let go of its P, even for a moment.
func RawCall[T any, R Request[T]](request R) syscall.Errno {
	_, _, errno := syscall.RawSyscall(Syscall, uintptr(request.op()), uintptr(unsafe.Pointer(request)), unsafe.Sizeof(*request))
	return errno
}
