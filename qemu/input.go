package qemu

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/lagom-os/lagom/internal/abi"
)

// An input is the host's half of the serial line, and of the fast one.
type input struct {
	port      *os.File // which keeps concurrent writes whole
	fast      *os.File
	isFast    atomic.Bool  // the kernel has moved to it, which it does before its first grant
	allowance atomic.Int64 // bytes granted and not yet sent
	granted   chan struct{}
	signals   chan abi.HostSignal // not yet sent
}

func newInput(port, fast *os.File) *input {
	return &input{port: port, fast: fast, granted: make(chan struct{}, 1), signals: make(chan abi.HostSignal, 64)}
}

// grant notes a FrameGrant. It never blocks.
func (in *input) grant() {
	in.allowance.Add(abi.GrantSize)
	select {
	case in.granted <- struct{}{}:
	default:
	}
}

// await waits until something may be sent, and returns how much: 0 if ctx ends first.
func (in *input) await(ctx context.Context) int {
	for in.allowance.Load() == 0 {
		select {
		case <-in.granted:
		case <-ctx.Done():
			return 0
		}
	}
	return int(in.allowance.Load())
}

// forward sends all of r as the grants allow, then FrameEOF. It leaves r alone
// until the first grant, so a program that reads nothing consumes nothing.
func (in *input) forward(ctx context.Context, r io.Reader) error {
	if in.await(ctx) == 0 {
		return nil
	}
	if in.isFast.Load() {
		return in.forwardFast(ctx, r)
	}
	buffer := make([]byte, abi.GrantSize)
	for ctx.Err() == nil {
		n, err := r.Read(buffer)
		in.sendData(ctx, buffer[:n])
		if err == io.EOF {
			in.send(abi.Escape, abi.FrameEOF)
			break
		}
		if err != nil {
			return fmt.Errorf("reading input: %w", err)
		}
	}
	return nil
}

// forwardFast is held back only by the socket's buffer.
func (in *input) forwardFast(ctx context.Context, r io.Reader) error {
	var sent int64
	for buffer := make([]byte, 32<<10); ctx.Err() == nil; {
		n, err := r.Read(buffer)
		if _, err := in.fast.Write(buffer[:n]); err != nil {
			break // QEMU is gone, and Run says why
		}
		sent += int64(n)
		if err == io.EOF {
			in.sendNumber(abi.FrameEOFAfter, sent)
			break
		}
		if err != nil {
			return fmt.Errorf("reading input: %w", err)
		}
	}
	return nil
}

func (in *input) sendData(ctx context.Context, data []byte) {
	for len(data) > 0 && ctx.Err() == nil {
		n := min(len(data), in.await(ctx))
		in.allowance.Add(int64(-n))
		in.send(bytes.ReplaceAll(data[:n], []byte{abi.Escape}, []byte{abi.Escape, abi.Escape})...)
		data = data[n:]
	}
}

// signal queues a signal for forwardSignals. It never blocks: the queue fills only if QEMU has hung.
func (in *input) signal(s abi.HostSignal) {
	select {
	case in.signals <- s:
	default:
	}
}

func (in *input) forwardSignals(ctx context.Context) {
	for {
		select {
		case s := <-in.signals:
			in.send(abi.Escape, abi.FrameSignal, byte(s))
		case <-ctx.Done():
			return
		}
	}
}

func (in *input) sendNumber(kind byte, number int64) {
	in.send(binary.LittleEndian.AppendUint64([]byte{abi.Escape, kind}, uint64(number))...)
}

// send drops its error: a write fails only once QEMU is gone, and Run says why it went.
func (in *input) send(b ...byte) { _, _ = in.port.Write(b) }
