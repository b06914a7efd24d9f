package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A streamPort is a published port of TCP.
type streamPort struct {
	Publication
	listener *net.TCPListener
	open     <-chan struct{}
	inner    netip.AddrPort // where QEMU listens
}

const (
	// adviceTime is how long a client waits for a program to listen, before the user is told.
	adviceTime = 10 * time.Second
	// Once the programs have ended, QEMU has nothing more to give after quietTime, and a client
	// that takes nothing for clientPatience is given up.
	quietTime      = 500 * time.Millisecond
	clientPatience = 5 * time.Second
	// acceptPause follows a failure to accept, as for want of a descriptor.
	acceptPause = 50 * time.Millisecond
)

// accept joins clients to the machine one at a time, so that they reach it in their order.
func (r *Relay) accept(s *streamPort) {
	context.AfterFunc(r.ended, func() { s.listener.Close() })
	for r.ended.Err() == nil {
		client, err := s.listener.AcceptTCP()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				time.Sleep(acceptPause)
			}
			continue
		}
		r.awaitProgram(s)
		machine, err := dial(r.ended, s.inner)
		if err != nil {
			reset(client)
			continue
		}
		r.deliveries.Go(func() { r.join(client, machine) })
	}
}

func (r *Relay) awaitProgram(s *streamPort) {
	for late := time.After(adviceTime); ; {
		select {
		case <-s.open:
			return
		case <-r.ended.Done():
			return
		case <-late:
			fmt.Fprintf(r.advice, "lagom: a client waits at %v, but no program has listened on \":%d\" yet\n", s.Host, s.Guest.Number)
		}
	}
}

// dial connects to QEMU. While its backlog is full the host drops the request, and would
// not repeat it for a second. So dial does, with a new socket.
func dial(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	for ctx.Err() == nil {
		if conn, err := tryDial(to); err != os.ErrDeadlineExceeded {
			return conn, err
		}
	}
	return nil, ctx.Err()
}

// tryDial is not net.DialTimeout, which on a busy host may give up a connection
// that has been made. The program would see that as a client.
func tryDial(to netip.AddrPort) (*net.TCPConn, error) {
	const patienceMillis = 1
	syscall.ForkLock.RLock() // macOS cannot make it close on exec at once
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "relay")
	defer file.Close()
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil && err != unix.EINPROGRESS {
		return nil, err
	}
	if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, patienceMillis); ready < 1 {
		return nil, os.ErrDeadlineExceeded
	}
	conn, err := net.FileConn(file) // if it has failed after all, the first read says so
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// reset closes a connection so that its peer does not take what it has had for the whole.
func reset(c *net.TCPConn) {
	c.SetLinger(0)
	c.Close()
}

// join copies both ways until both have ended. It passes on a half-close and a reset.
func (r *Relay) join(client, machine *net.TCPConn) {
	defer client.Close()
	defer machine.Close()
	abort := func() {
		reset(client)
		reset(machine)
	}
	defer context.AfterFunc(r.closed, abort)()

	asked := make(chan struct{})
	go func() {
		defer close(asked)
		switch readErr, _ := pump(machine, client); readErr {
		case nil: // the program has closed, and its answer may still be on the way
		case io.EOF:
			machine.CloseWrite()
		default:
			reset(machine)
		}
	}()
	from := &waning{Conn: machine, ended: r.ended, patience: quietTime}
	to := &waning{Conn: client, ended: r.ended, patience: clientPatience}
	defer context.AfterFunc(r.ended, func() {
		from.renew(machine.SetReadDeadline)
		to.renew(client.SetWriteDeadline)
	})()
	if readErr, _ := pump(to, from); readErr != io.EOF {
		abort()
		return
	}
	client.CloseWrite()
	select {
	case <-asked:
	case <-r.ended.Done():
	}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// pump is io.Copy, but says which side stopped it.
func pump(to io.Writer, from io.Reader) (readErr, writeErr error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for readErr == nil && writeErr == nil {
		var n int
		if n, readErr = from.Read(buffer[:]); n > 0 {
			_, writeErr = to.Write(buffer[:n])
		}
	}
	return readErr, writeErr
}

// A waning connection has a time limit for each call, once the machine's programs have ended.
type waning struct {
	net.Conn
	ended    context.Context
	patience time.Duration
}

func (w *waning) renew(setDeadline func(time.Time) error) {
	if w.ended.Err() != nil {
		setDeadline(time.Now().Add(w.patience))
	}
}

func (w *waning) Read(p []byte) (int, error) {
	w.renew(w.SetReadDeadline)
	return w.Conn.Read(p)
}

func (w *waning) Write(p []byte) (int, error) {
	w.renew(w.SetWriteDeadline)
	return w.Conn.Write(p)
}
