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

// A Loan is a program's use of an Input, and does what a kernel's terminal
// driver would. Nobody knows whether a line is meant for the program or for the
// shell, so lines wait in the Input, and the program is given one only when it
// has read the one before.
type Loan struct {
	in      *Input
	pressed func(Key)
	cancel  context.CancelFunc
	feeding sync.WaitGroup
	hold    *time.Timer // guarded by in.mu; not nil for holdTime after a Key
}

// Lend passes lines to a program's stdin, unless that is nil, and Keys to
// pressed, until End.
func (in *Input) Lend(stdin Pipe, pressed func(Key)) *Loan {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Loan{in: in, pressed: pressed, cancel: cancel}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.loan = l
	in.add()
	if stdin != nil {
		l.feeding.Go(func() { l.feed(ctx, stdin) })
	}
	return l
}

// End returns once nothing more will be written to the pipe.
func (l *Loan) End() {
	l.in.mu.Lock()
	l.in.loan = nil
	l.release()
	l.in.mu.Unlock()
	l.cancel()
	l.feeding.Wait()
}

func (l *Loan) feed(ctx context.Context, stdin Pipe) {
	for stdin.AwaitEmpty(ctx) == nil {
		piece, err := l.nextPiece()
		if err == io.EOF {
			stdin.CloseWrite()
		}
		if err != nil {
			return
		}
		if n, err := stdin.Write(piece); err != nil {
			l.in.Unread(piece[n:])
			return
		}
	}
}

// nextPiece waits for a line, or for what stands in for one: text before Ctrl-D
// or the end of the stream, or the start of a long line.
func (l *Loan) nextPiece() ([]byte, error) {
	in := l.in
	in.mu.Lock()
	defer in.mu.Unlock()
	for ; in.loan == l; in.changed.Wait() {
		head := in.ahead[:min(len(in.ahead), maxPiece)]
		switch end := bytes.IndexAny(head, l.lineEnds()); {
		case l.hold != nil:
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

func (l *Loan) lineEnds() string {
	if l.in.screen == nil {
		return "\n"
	}
	return "\n" + string(rune(ctrlD))
}

// edit acts on the input that no Loan has seen. The caller holds in.mu, as for
// the methods that follow.
func (l *Loan) edit() {
	in := l.in
	typed := slices.Clone(in.ahead[in.shown:])
	in.ahead = in.ahead[:in.shown]
	var echo bytes.Buffer
	for _, b := range typed {
		switch {
		case Key(b) == Interrupt || Key(b) == Suspend || Key(b) == Quit && in.screen != nil:
			l.flush(&echo)
			l.press(Key(b))
		case in.screen == nil:
			in.ahead = append(in.ahead, b)
		case b == '\b' || b == 0x7f:
			l.erase(&echo)
		case b == ctrlU:
			for l.erase(&echo) {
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
	l.flush(&echo)
}

// flush drops any error, which the next prompt will meet again.
func (l *Loan) flush(echo *bytes.Buffer) { _, _ = echo.WriteTo(l.in.screen) }

// unfinished returns where the line that is being typed begins.
func (l *Loan) unfinished() int { return bytes.LastIndexAny(l.in.ahead, l.lineEnds()) + 1 }

// erase removes the last character of the line, and reports whether it had one.
func (l *Loan) erase(echo *bytes.Buffer) bool {
	in := l.in
	r, size := utf8.DecodeLastRune(in.ahead)
	if size == 0 || strings.ContainsRune(l.lineEnds(), r) {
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

func (l *Loan) press(key Key) {
	in := l.in
	if in.screen != nil {
		// The person has given up on this line, and on any Ctrl-D that the program
		// has not had, which at the prompt would power off.
		in.ahead = slices.DeleteFunc(in.ahead[:l.unfinished()], func(b byte) bool { return b == ctrlD })
	}
	l.release()
	l.hold = time.AfterFunc(holdTime, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		l.release()
	})
	l.pressed(key)
}

// release ends the hold, if there is one, and wakes feed.
func (l *Loan) release() {
	if l.hold != nil {
		l.hold.Stop()
		l.hold = nil
	}
	l.in.changed.Broadcast()
}
