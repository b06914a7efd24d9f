// Package relay carries the traffic of a machine's published ports, between their clients and QEMU's user network.
//
// QEMU can forward a port by itself, but badly in four ways:
//
//   - A client that calls before the program listens is reset, or waits six seconds for a second try.
//   - Its listener has a backlog of one, so in a burst of clients most wait for a second or more.
//   - When the machine powers off, what QEMU still holds for a slow client is lost.
//   - With restrict=on, which is what keeps the machine in, it drops the answers to datagrams.
//
// So a Relay owns the host's sockets. It keeps clients waiting until the kernel says that the port is open. It then
// joins each connection to a port that QEMU forwards, and exchanges datagrams with the machine as Ethernet frames.
package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
)

// The addresses on QEMU's user network.
var (
	Guest      = netip.MustParsePrefix("10.0.2.15/24")
	Gateway    = netip.MustParseAddr("10.0.2.2") // every client appears to be there
	NameServer = netip.MustParseAddr("10.0.2.3")
)

// A Relay serves one run of a machine.
type Relay struct {
	streams   []*streamPort
	datagrams []*datagramPort
	opened    map[string]*gate // by Port.String, for those that are published
	advice    io.Writer

	unread  []byte // the start of a line of the kernel's
	advised bool   // of a port, when none is published

	closed, ended context.Context // the Relay has been closed; the machine's programs have ended
	close, end    context.CancelFunc
	deliveries    sync.WaitGroup // of what the machine has sent
}

// A gate is shut until a program has opened a port.
type gate struct {
	open chan struct{}
	once sync.Once
}

// Listen takes the host's ports, where clients wait from now on. Likely mistakes are pointed out on advice.
func Listen(published []Publication, advice io.Writer) (*Relay, error) {
	r := &Relay{opened: map[string]*gate{}, advice: advice}
	r.closed, r.close = context.WithCancel(context.Background())
	r.ended, r.end = context.WithCancel(r.closed)
	for _, p := range published {
		if err := r.listen(p); err != nil {
			r.Close()
			return nil, fmt.Errorf("cannot listen on %v/%s: %w", p.Host, p.Guest.Protocol, explain(err))
		}
	}
	return r, nil
}

func (r *Relay) listen(p Publication) error {
	name := p.Guest.String()
	if r.opened[name] == nil {
		r.opened[name] = &gate{open: make(chan struct{})}
	}
	if p.Guest.Protocol == UDP {
		socket, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(p.Host))
		if err == nil {
			r.datagrams = append(r.datagrams, &datagramPort{p, socket, r.opened[name].open})
		}
		return err
	}
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(p.Host))
	if err == nil {
		r.streams = append(r.streams, &streamPort{Publication: p, listener: listener, open: r.opened[name].open})
	}
	return err
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return errors.New("the port is taken; choose another with HOSTPORT:PORT")
	case errors.Is(err, syscall.EACCES):
		return errors.New("the port needs privileges; choose one above 1023 with HOSTPORT:PORT")
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return errors.New("the address is not one of this host's")
	}
	return err
}

// Forwards returns what QEMU is to forward, and must come just before QEMU starts. A network
// that is not restricted passes answers on, so there the ports of UDP are handed over to QEMU.
func (r *Relay) Forwards(restricted bool) ([]Publication, error) {
	var forwards []Publication
	for _, s := range r.streams {
		probe, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback.AsSlice()})
		if err != nil {
			return nil, fmt.Errorf("finding a free port for QEMU: %w", err)
		}
		defer probe.Close() // not before the others have been chosen
		s.inner = netip.AddrPortFrom(loopback, probe.Addr().(*net.TCPAddr).AddrPort().Port())
		forwards = append(forwards, Publication{s.inner, s.Guest})
	}
	if !restricted {
		for _, d := range r.datagrams {
			d.socket.Close()
			forwards = append(forwards, d.Publication)
		}
		r.datagrams = nil
	}
	return forwards, nil
}

// NeedsFrames reports, after Forwards, whether Start makes use of its files.
func (r *Relay) NeedsFrames() bool { return len(r.datagrams) > 0 }

// Start begins to serve. The files are QEMU's filters: one passes frames to the machine, and the other copies those from it.
func (r *Relay) Start(toMachine, fromMachine *os.File) {
	for _, s := range r.streams {
		r.deliveries.Go(func() { r.accept(s) })
	}
	if r.NeedsFrames() {
		l := newLink(toMachine)
		for _, d := range r.datagrams {
			go l.passIn(r.ended, d)
		}
		r.deliveries.Go(func() { l.passOut(r.ended, fromMachine) })
	}
}

// Write takes in the kernel's stream abi.Ports.
func (r *Relay) Write(p []byte) (int, error) {
	r.unread = append(r.unread, p...)
	for {
		line, rest, whole := bytes.Cut(r.unread, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		r.noteOpen(string(line))
		r.unread = rest
	}
}

func (r *Relay) noteOpen(port string) {
	if g := r.opened[port]; g != nil {
		g.once.Do(func() { close(g.open) })
	}
	if number, isTCP := strings.CutSuffix(port, "/"+string(TCP)); isTCP && len(r.opened) == 0 && !r.advised {
		r.advised = true
		fmt.Fprintf(r.advice, "lagom: a program listens, but only this machine can call it: -publish %s lets the host do so\n", number)
	}
}

// Finish follows the end of the machine's programs, while QEMU still runs. The channel is
// closed when the clients have been given all that was sent to them, or have stopped reading.
func (r *Relay) Finish() <-chan struct{} {
	r.end()
	done := make(chan struct{})
	go func() {
		r.deliveries.Wait()
		close(done)
	}()
	return done
}

// Close frees the host's ports, and ends every connection.
func (r *Relay) Close() {
	r.close()
	for _, s := range r.streams {
		s.listener.Close()
	}
	for _, d := range r.datagrams {
		d.socket.Close()
	}
}
