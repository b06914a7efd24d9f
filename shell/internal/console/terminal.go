package console

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// maxPiece is the most that a program is given at once. It fits any pipe.
	maxPiece = 4096

	// holdTime lets a Key take effect, so that a program on its way out does not
	// swallow what is typed after it.
	holdTime = 200 * time.Millisecond
)

// A Pipe carries input to a program.
type Pipe interface {
	io.Writer
	// AwaitEmpty waits until all that was written has been read. It fails after
	// CloseWrite.
	AwaitEmpty(context.Context) error
	CloseWrite()
}

// A Key is one that signals a program.
type Key byte

// The keys. Quit is one only at a terminal.
const (
	Interrupt Key = ctrlC
	Suspend   Key = ctrlZ
	Quit      Key = ctrlBackslash
)

func (k Key) String() string { return show(rune(k)) }

// A Terminal attaches the foreground program to an Input. It does the work of a
// kernel's line discipline: it echoes, edits lines, and turns keys into signals.
//
// A line that is typed ahead may be meant for the program or for the shell.
// So lines wait in the Input, and the program is given one only when it has read
// the one before. Whatever it never asks for is still there for the next prompt.
type Terminal struct {
	in      *Input
	pressed func(Key)
	cancel  context.CancelFunc
	feeding sync.WaitGroup
	hold    *time.Timer // guarded by in.mu; not nil for holdTime after a Key
}

// Attach passes lines to a program's stdin, unless that is nil, and Keys to
// pressed, until Detach.
func (in *Input) Attach(stdin Pipe, pressed func(Key)) *Terminal {
	ctx, cancel := context.WithCancel(context.Background())
	t := &Terminal{in: in, pressed: pressed, cancel: cancel}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.terminal = t
	in.add()
	if stdin != nil {
		t.feeding.Go(func() { t.feed(ctx, stdin) })
	}
	return t
}

// Detach returns once nothing more will be written to the pipe.
func (t *Terminal) Detach() {
	t.in.mu.Lock()
	t.in.terminal = nil
	t.release()
	t.in.mu.Unlock()
	t.cancel()
	t.feeding.Wait()
}

// ReadLine reads a line as a program would, for a command that runs in the shell.
// Ctrl-C makes it return ErrInterrupted, and the other Keys do nothing.
func (in *Input) ReadLine(limit int) (line []byte, err error) {
	t := in.Attach(nil, func(key Key) {
		if key == Interrupt {
			in.terminal = nil
		}
	})
	defer t.Detach()
	for err == nil && len(line) < limit && !bytes.HasSuffix(line, []byte("\n")) {
		var piece []byte
		piece, err = t.nextPiece()
		line = append(line, piece...)
	}
	if err == context.Canceled {
		return nil, ErrInterrupted
	}
	return line, err
}

func (t *Terminal) feed(ctx context.Context, stdin Pipe) {
	for stdin.AwaitEmpty(ctx) == nil {
		piece, err := t.nextPiece()
		if err == io.EOF {
			stdin.CloseWrite()
		}
		if err != nil {
			return
		}
		if n, err := stdin.Write(piece); err != nil {
			t.in.Unread(piece[n:])
			return
		}
	}
}

// nextPiece waits for a line, or for what stands in for one: text before Ctrl-D
// or the end of the stream, or the start of a long line.
func (t *Terminal) nextPiece() ([]byte, error) {
	in := t.in
	in.mu.Lock()
	defer in.mu.Unlock()
	for ; in.terminal == t; in.changed.Wait() {
		head := in.ahead[:min(len(in.ahead), maxPiece)]
		end := bytes.IndexAny(head, t.lineEnds())
		switch {
		case t.hold != nil:
		case end >= 0 && head[end] == '\n':
			return in.take(end + 1), nil
		case end > 0:
			return in.take(end + 1)[:end], nil
		case end == 0:
			in.take(1)
			return nil, io.EOF
		case len(head) == 0 && in.err != nil:
			return nil, io.EOF
		case len(head) == maxPiece || in.err != nil:
			return in.take(len(head)), nil
		}
	}
	return nil, context.Canceled
}

func (t *Terminal) lineEnds() string {
	if t.in.screen == nil {
		return "\n"
	}
	return "\n" + string(rune(ctrlD))
}

// edit acts on the input that no Terminal has seen. The caller holds in.mu, as for
// the methods that follow.
func (t *Terminal) edit() {
	in := t.in
	typed := slices.Clone(in.ahead[in.shown:])
	in.ahead = in.ahead[:in.shown]
	var echo bytes.Buffer
	for _, b := range typed {
		switch {
		case Key(b) == Interrupt || Key(b) == Suspend || Key(b) == Quit && in.screen != nil:
			t.flush(&echo)
			t.press(Key(b))
		case in.screen == nil:
			in.ahead = append(in.ahead, b)
		case b == '\b' || b == 0x7f:
			t.erase(&echo)
		case b == ctrlU:
			for t.erase(&echo) {
			}
		case b >= utf8.RuneSelf:
			in.ahead = append(in.ahead, b)
			echo.WriteByte(b)
		default:
			in.ahead = append(in.ahead, b)
			echo.WriteString(show(rune(b)))
		}
	}
	in.shown = len(in.ahead)
	t.flush(&echo)
}

// flush drops any error, which the next prompt will meet again.
func (t *Terminal) flush(echo *bytes.Buffer) { _, _ = echo.WriteTo(t.in.screen) }

// unfinished returns where the line that is being typed begins.
func (t *Terminal) unfinished() int { return bytes.LastIndexAny(t.in.ahead, t.lineEnds()) + 1 }

// erase removes the last character of the line, and reports whether it had one.
func (t *Terminal) erase(echo *bytes.Buffer) bool {
	in := t.in
	r, size := utf8.DecodeLastRune(in.ahead)
	if size == 0 || strings.ContainsRune(t.lineEnds(), r) {
		return false
	}
	in.ahead = in.ahead[:len(in.ahead)-size]
	echo.WriteString(strings.Repeat("\b \b", utf8.RuneCountInString(show(r))))
	return true
}

// show returns a character's echo, whose width does not depend on its column.
func show(r rune) string {
	switch {
	case r == ctrlD:
		return ""
	case r == '\t':
		return " "
	case r < ' ' && r != '\n':
		return "^" + string(r+'@')
	}
	return string(r)
}

func (t *Terminal) press(key Key) {
	in := t.in
	if in.screen != nil {
		// The person has given up on this line, and on any Ctrl-D that the program
		// has not had, which at the prompt would power off.
		in.ahead = slices.DeleteFunc(in.ahead[:t.unfinished()], func(b byte) bool { return b == ctrlD })
	}
	t.release()
	t.hold = time.AfterFunc(holdTime, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		t.release()
	})
	t.pressed(key)
}

// release ends the hold, if there is one, and wakes feed.
func (t *Terminal) release() {
	if t.hold != nil {
		t.hold.Stop()
		t.hold = nil
	}
	t.in.changed.Broadcast()
}
