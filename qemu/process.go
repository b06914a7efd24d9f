package qemu

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/qemu/job"
)

// A process is a running QEMU. It has a session of its own, so it neither sees
// the user's terminal nor gets the signals typed there. It is stopped and
// continued along with this process.
type process struct {
	cmd           *exec.Cmd
	input, output *os.File // the serial line
	monitor       *os.File // of use if the command has monitorFlags
	fast          *os.File // of use if it has fastLineFlags
	// These are of use if it has frameFlags.
	framesIn, framesOut *os.File

	gone chan struct{}
	err  error // how it ended; set before gone is closed
}

func start(command []string, stderr io.Writer) (*process, error) {
	itsInput, input, inputErr := os.Pipe()
	output, itsOutput, outputErr := os.Pipe()
	monitor, itsMonitor, monitorErr := socketPair()
	fast, itsFast, fastErr := socketPair()
	framesIn, itsFramesIn, inErr := socketPair()
	framesOut, itsFramesOut, outErr := socketPair()
	// A nil file can be closed too.
	defer itsInput.Close()
	defer itsOutput.Close()
	defer itsMonitor.Close()
	defer itsFast.Close()
	defer itsFramesIn.Close()
	defer itsFramesOut.Close()

	cmd := exec.Command(command[0], command[1:]...)
	p := &process{cmd: cmd, input: input, output: output, monitor: monitor, fast: fast, framesIn: framesIn, framesOut: framesOut, gone: make(chan struct{})}
	if err := cmp.Or(inputErr, outputErr, monitorErr, fastErr, inErr, outErr); err != nil {
		p.close()
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = itsInput, itsOutput, stderr, []*os.File{itsMonitor, itsFast, itsFramesIn, itsFramesOut}
	cmd.WaitDelay = time.Second // a child of QEMU's may hold its stderr open
	started := make(chan error)
	go func() {
		// Linux ties the child to the thread that starts it, which must therefore last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		untie, err := startTied(cmd)
		if err != nil {
			started <- err
			return
		}
		group := -cmd.Process.Pid // the command may be a script that starts QEMU
		unhook := job.OnStop(func() { syscall.Kill(group, syscall.SIGSTOP) }, func() { syscall.Kill(group, syscall.SIGCONT) })
		started <- nil
		p.err = cmd.Wait()
		unhook()
		untie()
		close(p.gone)
	}()
	if err := <-started; err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// stop gives QEMU some time to exit, kills it, and returns once it is gone.
func (p *process) stop(patience time.Duration) {
	select {
	case <-p.gone:
	case <-time.After(patience):
		p.cmd.Process.Kill()
		<-p.gone
	}
}

func (p *process) close() {
	p.input.Close()
	p.output.Close()
	p.monitor.Close()
	p.fast.Close()
	p.framesIn.Close()
	p.framesOut.Close()
}
