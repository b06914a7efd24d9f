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

// AwaitEmpty needs no timer, since Lagom wakes the write end's poller at each read.
func (p *lagomPipe) AwaitEmpty(ctx context.Context) error {
	conn, err := p.SyscallConn()
	if err != nil {
		return err
	}
	expired := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { expired <- p.SetWriteDeadline(time.Unix(1, 0)) })
	err = conn.Write(func(uintptr) bool { return !p.written || !readable(p.readEnd) })
	if !stop() {
		return errors.Join(ctx.Err(), <-expired, p.SetWriteDeadline(time.Time{}))
	}
	return err
}

// readable reports whether there is data to read. If it cannot tell it says no,
// which at worst gives a program its next line early.
func readable(fd int) bool {
	epoll, err := unix.EpollCreate1(0)
	if err != nil {
		return false
	}
	defer unix.Close(epoll)
	events := []unix.EpollEvent{{Events: unix.EPOLLIN}}
	if unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &events[0]) != nil {
		return false
	}
	n, _ := unix.EpollWait(epoll, events, 0)
	return n > 0
}

// TakeBack changes a flag that the program shares, and puts it back.
func (p *lagomPipe) TakeBack() (unread []byte) {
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
			return unread
		}
		unread = append(unread, chunk[:n]...)
	}
}

func (p *lagomPipe) CloseWrite() { p.File.Close() }

func (p *lagomPipe) Close() {
	p.CloseWrite()
	unix.Close(p.readEnd)
}
