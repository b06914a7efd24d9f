package sys

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A lagomPipe has a write end that the runtime polls, and a read end that
// blocks, as programs expect of their stdin.
type lagomPipe struct {
	*os.File
	readEnd int
	written bool // if not, it is surely empty
}

func (lagom) Pipe() (Pipe, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	err := unix.SetNonblock(ends[1], true)
	p := &lagomPipe{File: os.NewFile(uintptr(ends[1]), "pipe"), readEnd: ends[0]}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *lagomPipe) ReadEnd() Descriptor { return Descriptor(p.readEnd) }

func (p *lagomPipe) Write(b []byte) (int, error) {
	p.written = true
	return p.File.Write(b)
}

// AwaitEmpty needs no timer, since Lagom wakes the write end's poller at the first read after each unread.
func (p *lagomPipe) AwaitEmpty(ctx context.Context) error {
	conn, err := p.SyscallConn()
	if err != nil {
		return err
	}
	expired := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { expired <- p.SetWriteDeadline(time.Unix(1, 0)) })
	err = conn.Write(func(uintptr) bool { return !p.written || unread(p.readEnd) == 0 })
	if !stop() {
		return errors.Join(ctx.Err(), <-expired, p.SetWriteDeadline(time.Time{}))
	}
	return err
}

// unread returns how many bytes a pipe holds. If it cannot tell it says none,
// which at worst gives a program its next line early.
func unread(fd int) uint32 {
	n, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	return n
}

// TakeBack changes a flag that the program shares, and puts it back.
func (p *lagomPipe) TakeBack() (rest []byte) {
	if !p.written {
		return nil
	}
	flags, err := unix.FcntlInt(uintptr(p.readEnd), unix.F_GETFL, 0)
	if err != nil || unix.SetNonblock(p.readEnd, true) != nil {
		return nil
	}
	defer unix.SetNonblock(p.readEnd, flags&unix.O_NONBLOCK != 0)
	for chunk := make([]byte, 512); ; {
		n, _ := unix.Read(p.readEnd, chunk)
		if n <= 0 {
			return rest
		}
		rest = append(rest, chunk[:n]...)
	}
}

func (p *lagomPipe) CloseWrite() { p.File.Close() }

func (p *lagomPipe) Close() {
	p.CloseWrite()
	unix.Close(p.readEnd)
}
