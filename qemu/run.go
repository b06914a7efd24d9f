package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/job"
	"github.com/lagom-os/lagom/qemu/relay"
)

// A Session connects a machine to its user. Every field is optional.
type Session struct {
	Stdin  io.Reader // not read until a program asks for input
	Stdout io.Writer
	Stderr io.Writer // also gets the kernel's fatal errors
	Trace  io.Writer // the dump that abi.TraceWord asks for

	StdinIsDevice bool // the program is to see a character device, and not a pipe

	// The kernel's log, and QEMU's own standard error. Where one is nil, the
	// error of a failed run quotes its last lines.
	Log, QEMULog io.Writer

	// SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 are passed to the first
	// program. While none runs, the last two are dropped and the others end the run.
	Signals <-chan os.Signal

	// Neither of these counts the time for which this process is stopped.
	Grace   time.Duration // how long the program may run on after SIGTERM or SIGHUP
	Timeout time.Duration // after it the program gets SIGQUIT, and a moment to print its goroutines

	// Relay listens on the ports that the machine publishes. Without it QEMU does, with the faults that package relay lists.
	Relay *relay.Relay

	Loaded func() // called when the kernel runs, and the image's file is needed no more
}

// ErrTimeout is the error of a run that outlasted its Timeout.
var ErrTimeout = errors.New("timed out")

const (
	powerOffTime = 2 * time.Second        // for QEMU to exit after the last frame
	drainTime    = 250 * time.Millisecond // for the output of a QEMU that was killed
)

// Run boots m and returns the status in the kernel's exit frame. A run without
// that frame is an error; if ctx ends it, the error is ctx's cause. QEMU is gone
// when Run returns, though a call to a stalled reader or writer may remain.
func (m Machine) Run(ctx context.Context, s Session) (status int, err error) {
	if err := m.Check(); err != nil {
		return 0, err
	}
	if !m.Network.IsUser() {
		s.Relay = nil
	}
	command, err := m.commandFor(s)
	if err != nil {
		return 0, err
	}
	r := &run{Session: s, machine: m, programEnded: make(chan struct{})}
	r.stderr.to = cmp.Or(s.Stderr, io.Discard)
	r.ctx, r.end = context.WithCancelCause(ctx)
	defer r.end(nil)
	if r.qemu, err = start(command, cmp.Or[io.Writer](s.QEMULog, &r.qemuTail)); err != nil {
		return 0, fmt.Errorf("starting QEMU: %w", err)
	}
	defer r.qemu.close()
	defer r.qemu.stop(0)
	r.input = newInput(r.qemu.input, r.qemu.fast)
	if s.Relay != nil {
		s.Relay.Start(r.qemu.framesIn, r.qemu.framesOut)
	}
	return r.supervise()
}

// commandFor adds to Command what needs Run at its other end.
func (m Machine) commandFor(s Session) (command []string, err error) {
	var words []string
	if !m.countsInstructions() { // such a clock is not the host's, and a wait for the host would change the counts
		words = append(words, abi.DateWord)
	}
	if s.StdinIsDevice {
		words = append(words, abi.StdinDeviceWord)
	}
	forwards := m.Network.Published
	if s.Relay != nil {
		words = append(words, abi.RelayWord)
		if forwards, err = s.Relay.Forwards(m.Network.Restricted()); err != nil {
			return nil, err
		}
		if s.Relay.NeedsFrames() {
			m.Extra = slices.Concat(m.Extra, frameFlags)
		}
	}
	m.BootLine = slices.Concat(words, m.BootLine)
	if m.Kernel != "" && s.Timeout > 0 {
		m.Extra = slices.Concat(m.Extra, monitorFlags)
	}
	return append(m.command(forwards), m.fastLineFlags()...), nil
}

// A run is the state of one Machine.Run.
type run struct {
	Session
	machine Machine
	ctx     context.Context
	end     context.CancelCauseFunc
	qemu    *process
	input   *input

	logTail, qemuTail tail
	hasKernel         atomic.Bool // it has sent its first frame
	hasProgram        atomic.Bool // a frame has shown that the first program runs
	hasExited         atomic.Bool // the kernel has sent its last frame
	stderr            meter

	// programEnded is closed when the trace's dump begins. Without a trace, the output ends with the program.
	programEnded chan struct{}
	endProgram   sync.Once

	// Only the supervisor uses these.
	lastInterrupt time.Time
	graceOver     <-chan struct{} // nil until SIGTERM or SIGHUP
	outlasted     SignalError     // the run's error once graceOver is closed
}

// A meter counts what is written through it.
type meter struct {
	to      io.Writer
	written atomic.Int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.written.Add(int64(len(p)))
	return m.to.Write(p)
}

func (r *run) supervise() (int, error) {
	decoder := &Decoder{
		Stdout: r.Stdout, Stderr: &r.stderr, Fatal: r.Stderr, Trace: r.Trace,
		Log: cmp.Or[io.Writer](r.Log, &r.logTail), onFrame: r.noteFrame,
	}
	if r.Relay != nil {
		decoder.Ports = r.Relay
	}
	drained := r.spawn(func() error { return decodeOutput(decoder, r.qemu.output, r.qemu.fast) })
	r.spawn(func() error { return r.input.forward(r.ctx, cmp.Or[io.Reader](r.Stdin, strings.NewReader(""))) })
	go r.input.forwardSignals(r.ctx)
	var timedOut <-chan struct{}
	if r.Timeout > 0 {
		timedOut = job.After(r.ctx, r.Timeout)
	}
	for r.ctx.Err() == nil {
		select {
		case s := <-r.Signals:
			r.relay(s)
		case <-r.graceOver:
			r.graceOver = nil
			if !r.hasEnded() {
				r.end(r.outlasted)
			}
		case <-timedOut:
			return 0, r.timeOut(drained)
		case <-r.ctx.Done():
		case <-drained:
			if r.ctx.Err() == nil {
				return r.finish(decoder)
			}
		}
	}
	r.kill(drained)
	return 0, context.Cause(r.ctx)
}

// hasEnded reports whether the program has, and the kernel is printing its trace.
func (r *run) hasEnded() bool {
	select {
	case <-r.programEnded:
		return true
	default:
		return false
	}
}

// spawn runs job on a goroutine, and returns a channel that is closed after it.
// An error ends the run. So does a panic, which would otherwise end the process
// without letting Run's caller clean up.
func (r *run) spawn(job func() error) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				r.end(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		if err := job(); err != nil {
			r.end(err)
		}
	}()
	return done
}

func (r *run) noteFrame(kind byte) {
	switch kind {
	case abi.FrameHello:
		r.hasKernel.Store(true)
		if r.Loaded != nil {
			r.Loaded()
		}
	case abi.FrameExit:
		r.hasExited.Store(true)
	case abi.FrameToFast:
		r.input.isFast.Store(true)
	case abi.FrameAskDate:
		r.input.sendNumber(abi.FrameDate, time.Now().UnixNano())
	case abi.FrameGrant:
		r.hasProgram.Store(true)
		r.input.grant()
	case byte(abi.Stdout), byte(abi.Stderr):
		r.hasProgram.Store(true)
	case byte(abi.TraceDump):
		r.endProgram.Do(func() { close(r.programEnded) })
	}
}

// finish ends a run whose output has ended.
func (r *run) finish(d *Decoder) (int, error) {
	if _, exited := d.Exit(); exited && r.Relay != nil {
		r.finishRelay()
	}
	r.qemu.stop(powerOffTime)
	if status, ok := d.Exit(); ok {
		return status, nil
	}
	if r.qemu.err != nil {
		return 0, fmt.Errorf("QEMU failed: %w%s", r.qemu.err, r.evidence())
	}
	return 0, fmt.Errorf("the machine stopped without an exit status: it was reset or turned off%s%s", r.silence(), r.evidence())
}

// finishRelay waits until the clients have had their last bytes, or for a signal, and then turns the machine off.
func (r *run) finishRelay() {
	select {
	case <-r.Relay.Finish():
	case <-r.Signals:
	case <-r.ctx.Done():
	}
	r.qemu.cmd.Process.Signal(syscall.SIGTERM)
}

// timeOut ends a run that has taken too long, and returns the reason. It looks at
// the CPUs first, since asking for the goroutines changes what they do.
func (r *run) timeOut(drained <-chan struct{}) error {
	cpus := r.machine.examine(r.qemu.monitor)
	if r.hasProgram.Load() {
		r.machine.resume(r.qemu.monitor)
		r.awaitGoroutineDump(drained)
	}
	r.end(ErrTimeout)
	r.kill(drained)
	return fmt.Errorf("%w after %v%s%s%s", ErrTimeout, r.Timeout, cpus, r.silence(), r.evidence())
}

// kill ends QEMU, and passes on what it had sent.
func (r *run) kill(drained <-chan struct{}) {
	r.awaitWriteBack(drained)
	r.qemu.stop(0)
	select {
	case <-drained:
	case <-time.After(drainTime):
	}
}

func (r *run) silence() string {
	if r.hasKernel.Load() {
		return ""
	}
	return "\nThe kernel has sent nothing: it did not start, or the machine has no serial port that it can find."
}

func (r *run) evidence() string {
	return r.qemuTail.quote("QEMU said:") + r.logTail.quote("The kernel's log ends:")
}
