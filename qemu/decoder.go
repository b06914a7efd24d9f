package qemu

import (
	"bytes"
	"fmt"
	"io"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Decoder takes what the kernel writes to its serial port and hands each
// stream to its own writer. A stream whose writer is nil is dropped.
type Decoder struct {
	Stdout, Stderr, Log, Fatal, Trace, Ports io.Writer

	onFrame func(kind byte) // if not nil, hears of each frame once it is whole

	expect  expectation
	stream  abi.Stream
	pending []byte // data of that stream, gathered so that escapes do not multiply the writes
	toFast  bool   // the last frame was abi.FrameToFast
	greeted bool
	exited  bool
	status  int
}

// An expectation says what the next byte is. A frame may be split between writes.
type expectation uint8

const (
	expectData expectation = iota
	expectKind
	expectStatus
)

// Exit returns the status in the exit frame, if there has been one.
func (d *Decoder) Exit() (status int, ok bool) { return d.status, d.exited }

// Write decodes p. It blocks for as long as a stream's writer does, and fails
// if one fails or a frame is unknown.
func (d *Decoder) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n, _, err := d.decode(p[done:])
		if err != nil {
			return done, err
		}
		done += n
	}
	return len(p), nil
}

// decode is Write, except that it stops after abi.FrameToFast, and says so.
func (d *Decoder) decode(p []byte) (done int, toFast bool, err error) {
	for d.toFast = false; done < len(p) && !d.toFast; {
		n, err := d.step(p[done:])
		if err != nil {
			return done, false, err
		}
		done += n
	}
	return done, d.toFast, d.flush()
}

// step decodes a run of data or one byte of a frame, and returns its length.
func (d *Decoder) step(p []byte) (int, error) {
	switch {
	case d.expect == expectKind:
		d.expect = expectData
		return 1, d.frame(p[0])
	case d.expect == expectStatus:
		d.expect, d.stream = expectData, abi.KernelLog
		d.status, d.exited = int(p[0]), true
		d.announce(abi.FrameExit)
		return 1, nil
	case p[0] == abi.Escape:
		d.expect = expectKind
		return 1, nil
	}
	data, _, _ := bytes.Cut(p, []byte{abi.Escape})
	d.pending = append(d.pending, data...)
	return len(data), nil
}

func (d *Decoder) frame(kind byte) error {
	if kind == abi.Escape {
		d.pending = append(d.pending, abi.Escape)
		return nil
	}
	if err := d.flush(); err != nil {
		return err
	}
	switch kind {
	case abi.FrameExit:
		d.expect = expectStatus
		return nil
	case abi.FrameHello:
		d.greeted = true
	case abi.FrameGrant:
	case byte(abi.Stdout), byte(abi.Stderr), byte(abi.KernelLog), byte(abi.Fatal), byte(abi.TraceDump), byte(abi.Ports):
		d.stream = abi.Stream(kind)
	default:
		if !d.greeted {
			d.pending = append(d.pending, abi.Escape, kind) // firmware knows nothing of frames
			return nil
		}
		if kind != abi.FrameToFast && kind != abi.FrameAskDate {
			return fmt.Errorf("the kernel sent an unknown console frame, %#02x", kind)
		}
		d.toFast = kind == abi.FrameToFast
	}
	d.announce(kind)
	return nil
}

func (d *Decoder) announce(kind byte) {
	if d.onFrame != nil {
		d.onFrame(kind)
	}
}

// flush writes the pending data.
func (d *Decoder) flush() error {
	data := d.pending
	d.pending = d.pending[:0]
	w := d.Log
	switch d.stream {
	case abi.Stdout:
		w = d.Stdout
	case abi.Stderr:
		w = d.Stderr
	case abi.Fatal:
		w = d.Fatal
	case abi.TraceDump:
		w = d.Trace
	case abi.Ports:
		w = d.Ports
	}
	if w == nil || len(data) == 0 {
		return nil
	}
	_, err := w.Write(data)
	return err
}
