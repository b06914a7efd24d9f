// Package console reads command lines, and programs' input, from a plain byte
// stream, which has no echo, editing or signals of its own.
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
	ctrlC         = 0x03
	ctrlD         = 0x04
	ctrlU         = 0x15
	ctrlZ         = 0x1a
	ctrlBackslash = 0x1c

	// maxAhead bounds the type-ahead, so that endless input cannot use up memory.
	maxAhead = 256 << 10
)

// ErrInterrupted means that Ctrl-C threw away the line being read.
var ErrInterrupted = errors.New("interrupted")

// Input is the only reader of a stream. It reads ahead, so that it sees Ctrl-C
// while a command runs, and keeps every other byte for later.
type Input struct {
	mu       sync.Mutex
	changed  sync.Cond
	filter   filter
	ahead    []byte
	shown    int                // how much of ahead a Terminal has edited and echoed
	err      error              // what follows ahead, once the stream has ended
	cancel   context.CancelFunc // of the foreground, if there is one
	terminal *Terminal          // nil unless a program is attached, which then gets Ctrl-C instead
	held     bool               // Ctrl-C is kept for a program that is about to be attached
	screen   io.Writer          // nil unless the stream is a terminal
	closed   bool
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
		in.add(in.filter.pass(buf[:n], in.terminal == nil, err != nil)...)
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

// add queues bytes. If a program is attached, its Terminal edits them. Otherwise
// the first Ctrl-C cancels the running command. The caller holds mu.
func (in *Input) add(typed ...byte) {
	in.ahead = append(in.ahead, typed...)
	if in.terminal != nil {
		in.terminal.edit()
	} else if in.cancel != nil && !in.held {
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

// HoldInterrupts calls run, which may attach a program. A Ctrl-C that comes first
// is kept for that program. If none is attached, it cancels the foreground afterwards.
func (in *Input) HoldInterrupts(run func() error) error {
	in.setHeld(true)
	defer in.setHeld(false)
	return run()
}

func (in *Input) setHeld(held bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.held = held
	in.add()
}

// next waits for a byte of a command line. Ctrl-C is ErrInterrupted, and the other
// Keys have nothing to signal.
func (in *Input) next() (byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for {
		for len(in.ahead) == 0 {
			if in.err != nil {
				return 0, in.err
			}
			in.changed.Wait()
		}
		switch b := in.take(1)[0]; b {
		case ctrlC:
			return 0, ErrInterrupted
		case ctrlZ, ctrlBackslash:
		default:
			return b, nil
		}
	}
}

// take removes the first n bytes of ahead. The caller holds mu.
func (in *Input) take(n int) []byte {
	taken := in.ahead[:n:n]
	if len(in.ahead) >= maxAhead {
		in.changed.Broadcast()
	}
	in.ahead, in.shown = in.ahead[n:], max(0, in.shown-n)
	return taken
}

// Unread puts back input that a program was given and did not read.
func (in *Input) Unread(p []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ahead, in.shown = slices.Insert(in.ahead, 0, p...), in.shown+len(p)
}

// IsTerminal reports whether a person is typing, and sees a screen.
func (in *Input) IsTerminal() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.screen != nil
}

// AwaitQuit waits until a display that runs for ever should end, or ctx does.
// On a terminal that is q, and on a pipe any input. The end of input counts too.
// Whole lines are kept for the prompt, except the line "q".
func (in *Input) AwaitQuit(ctx context.Context) {
	defer context.AfterFunc(ctx, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.changed.Broadcast()
	})()
	in.mu.Lock()
	defer in.mu.Unlock()
	for ; ctx.Err() == nil; in.changed.Wait() {
		if line, _, _ := bytes.Cut(in.ahead, []byte("\n")); string(line) == "q" {
			in.take(min(len(in.ahead), len("q\n")))
			return
		}
		if in.screen == nil && len(in.ahead) > 0 || in.takeQuitKey() || in.err != nil {
			return
		}
	}
}

// takeQuitKey drops the line that is being typed up to a q, unless that may be
// part of a pasted command. The caller holds mu.
func (in *Input) takeQuitKey() bool {
	start := bytes.LastIndexByte(in.ahead, '\n') + 1
	typed, alone := in.ahead[start:], len(bytes.TrimSpace(in.ahead[:start])) == 0
	q := bytes.IndexByte(typed, 'q')
	if q < 0 || in.filter.pasting || !alone && len(typed) > 1 {
		return false
	}
	in.ahead, in.shown = slices.Delete(in.ahead, start, start+q+1), min(in.shown, start)
	return true
}
