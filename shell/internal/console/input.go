// Package console reads command lines from a plain byte stream, which has no
// echo, editing or signals of its own.
package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	ctrlC = 0x03

	// maxAhead bounds the type-ahead, so that endless input cannot use up memory.
	maxAhead = 256 << 10
)

// ErrInterrupted means that Ctrl-C threw away the line being read.
var ErrInterrupted = errors.New("interrupted")

// Input is the only reader of a stream. It reads ahead, so that it sees Ctrl-C
// while a command runs, and keeps every other byte for later.
type Input struct {
	mu      sync.Mutex
	changed sync.Cond
	ahead   []byte
	err     error              // what follows ahead, once the stream has ended
	cancel  context.CancelFunc // of the foreground, if there is one
}

// NewInput starts reading r.
func NewInput(r io.Reader) *Input {
	in := new(Input)
	in.changed.L = &in.mu
	go in.fill(r)
	return in
}

func (in *Input) fill(r io.Reader) {
	buf := make([]byte, 4096)
	for {
		n, err := r.Read(buf)
		in.mu.Lock()
		in.err = err
		in.add(buf[:n]...)
		for err == nil && len(in.ahead) >= maxAhead {
			in.changed.Wait()
		}
		in.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Interrupt acts as if Ctrl-C had been typed.
func (in *Input) Interrupt() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.add(ctrlC)
}

// add queues bytes, and spends the first Ctrl-C on the foreground. The caller
// holds mu.
func (in *Input) add(typed ...byte) {
	in.ahead = append(in.ahead, typed...)
	if in.cancel != nil {
		if i := bytes.IndexByte(in.ahead, ctrlC); i >= 0 {
			in.ahead = slices.Delete(in.ahead, i, i+1)
			in.cancel()
			in.cancel = nil
		}
	}
	in.changed.Broadcast()
}

// Foreground calls run with a context that Ctrl-C cancels, even one that came
// so soon after the line that it is already waiting.
func (in *Input) Foreground(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	in.setForeground(cancel)
	defer in.setForeground(nil)
	run(ctx)
}

func (in *Input) setForeground(cancel context.CancelFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cancel = cancel
	in.add()
}

// next waits for a byte. Ctrl-C is ErrInterrupted.
func (in *Input) next() (byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.ahead) == 0 {
		if in.err != nil {
			return 0, in.err
		}
		in.changed.Wait()
	}
	b := in.ahead[0]
	if in.ahead = in.ahead[1:]; len(in.ahead) == maxAhead-1 {
		in.changed.Broadcast()
	}
	if b == ctrlC {
		return 0, ErrInterrupted
	}
	return b, nil
}

// lineEnds turns CR, LF and CR LF into LF, however the reads divide them.
type lineEnds struct {
	in      *Input
	afterCR bool
}

func (l *lineEnds) next() (byte, error) {
	b, err := l.in.next()
	if b == '\n' && l.afterCR {
		b, err = l.in.next()
	}
	if l.afterCR = b == '\r'; l.afterCR {
		b = '\n'
	}
	return b, err
}
