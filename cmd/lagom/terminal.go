package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/lagom-os/lagom/qemu/job"
)

const quitKey = ']' & 0x1f // Ctrl-]

// unmarkPastes turns off bracketed paste, which a shell that is cut short leaves on.
const unmarkPastes = "\x1b[?2004l"

// A terminal is the user's keyboard, as input for the machine. It turns raw at
// the first Read, so that Ctrl-C is an ordinary signal until the shell listens.
//
// It is raw only while lagom runs in the foreground.
type terminal struct {
	quit   func() // called when the user types quitKey
	keys   chan []byte
	unread []byte
	unhook func()

	mu     sync.Mutex    // held for as long as lagom is stopped
	saved  *unix.Termios // not nil while the terminal is raw
	closed bool
}

// openTerminal returns nil unless stdin and stdout are both terminals.
func openTerminal(quit func()) *terminal {
	if !term.IsTerminal(unix.Stdin) || !term.IsTerminal(unix.Stdout) {
		return nil
	}
	t := &terminal{quit: quit}
	t.unhook = job.OnStop(t.pause, t.mu.Unlock) // listen makes it raw again
	return t
}

// environment tells a program the terminal's size.
func (t *terminal) environment() []string {
	columns, lines, err := term.GetSize(unix.Stdout)
	if err != nil || columns == 0 || lines == 0 {
		columns, lines = 80, 24
	}
	return []string{fmt.Sprint("COLUMNS=", columns), fmt.Sprint("LINES=", lines)}
}

func (t *terminal) Read(p []byte) (int, error) {
	if t.keys == nil {
		const typeAhead = 1 << 14 // reads: more than anyone types at a hung machine
		t.keys = make(chan []byte, typeAhead)
		go t.listen()
	}
	if len(t.unread) == 0 {
		var open bool
		t.unread, open = <-t.keys
		if !open {
			return 0, io.EOF
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// listen reads ahead of the machine, so that quitKey works when that takes no input.
func (t *terminal) listen() {
	defer close(t.keys)
	buffer := make([]byte, 1024)
	for {
		n, err := job.Keyboard{Prepare: t.makeRaw}.Read(buffer)
		if err != nil {
			return // the terminal has hung up, or is closed
		}
		if bytes.IndexByte(buffer[:n], quitKey) >= 0 {
			t.quit()
			return
		}
		t.keys <- bytes.Clone(buffer[:n])
	}
}

// makeRaw passes every key on as it is typed, Ctrl-C, Ctrl-Z and Ctrl-\ included.
// Unlike term.MakeRaw it leaves output alone, so that LF still starts a new line.
func (t *terminal) makeRaw() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return os.ErrClosed
	}
	found, err := unix.IoctlGetTermios(unix.Stdin, getTermios)
	if err != nil {
		return err
	}
	raw := *found
	raw.Iflag &^= unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	// After SIGSTOP, which cannot be caught, the user's shell has put its own modes back.
	if t.saved != nil && raw == *found || !job.InForeground() {
		return nil
	}
	t.saved = found
	return unix.IoctlSetTermios(unix.Stdin, setTermios, &raw)
}

// restore leaves the terminal as it was found. t.mu is held.
func (t *terminal) restore() {
	if t.saved != nil && job.InForeground() {
		_ = unix.IoctlSetTermios(unix.Stdin, setTermios, t.saved) // fails only if it has hung up
		fmt.Print(unmarkPastes)
	}
	t.saved = nil
}

// pause gives the terminal back to the user's shell until t.mu is unlocked.
func (t *terminal) pause() {
	t.mu.Lock()
	t.restore()
}

// close gives the terminal back for good.
func (t *terminal) close() {
	t.unhook()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.restore()
}
