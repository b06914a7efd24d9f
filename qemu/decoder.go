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
	Stdout, Stderr, Log, Fatal, Trace io.Writer

	onFrame func(kind byte) // if not nil, hears of each frame once it is whole

	expect  expectation
	stream  abi.Stream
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
		n, err := d.step(p[done:])
		if err != nil {
			return done, err
		}
		done += n
	}
	return len(p), nil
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
	return len(data), d.deliver(data...)
}

func (d *Decoder) frame(kind byte) error {
	switch kind {
	case abi.Escape:
		return d.deliver(abi.Escape)
	case abi.FrameExit:
		d.expect = expectStatus
		return nil
	case abi.FrameHello:
		d.greeted = true
	case abi.FrameGrant:
	case byte(abi.Stdout), byte(abi.Stderr), byte(abi.KernelLog), byte(abi.Fatal), byte(abi.TraceDump):
		d.stream = abi.Stream(kind)
	default:
		if !d.greeted {
			return d.deliver(abi.Escape, kind) // firmware knows nothing of frames
		}
		return fmt.Errorf("the kernel sent an unknown console frame, %#02x", kind)
	}
	d.announce(kind)
	return nil
}

func (d *Decoder) announce(kind byte) {
	if d.onFrame != nil {
		d.onFrame(kind)
	}
}

func (d *Decoder) deliver(data ...byte) error {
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
	}
	if w == nil {
		return nil
	}
	_, err := w.Write(data)
	return err
}
