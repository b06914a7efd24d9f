package job

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// InForeground reports whether the process may read stdin and set its modes. The
// system stops one that tries in the background, and that would leave QEMU running.
func InForeground() bool {
	owner, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || int32(owner) == int32(unix.Getpgrp()) // an error says that stdin is not the controlling terminal
}

// A Keyboard reads stdin, which is a terminal, but only while the process is in the foreground.
type Keyboard struct {
	// Prepare, if not nil, is called again and again while Read waits in the foreground.
	Prepare func() error
}

// lookInterval is how soon a move to the foreground is noticed. No signal tells of it.
const lookInterval = 100 * time.Millisecond

func (k Keyboard) Read(p []byte) (int, error) {
	for {
		if !InForeground() {
			time.Sleep(lookInterval)
			continue
		}
		if k.Prepare != nil {
			if err := k.Prepare(); err != nil {
				return 0, err
			}
		}
		// A read that waited would be restarted after Ctrl-Z and bg. On macOS, poll does not work on a terminal.
		var readable unix.FdSet
		readable.Set(unix.Stdin)
		limit := unix.NsecToTimeval(lookInterval.Nanoseconds())
		switch n, err := unix.Select(unix.Stdin+1, &readable, nil, nil, &limit); {
		case err != nil && err != unix.EINTR:
			return 0, os.NewSyscallError("select", err)
		case n > 0 && InForeground():
			return os.Stdin.Read(p)
		}
	}
}
