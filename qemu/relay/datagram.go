package relay

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

// A datagramPort is a published port of UDP.
type datagramPort struct {
	Publication
	socket *net.UDPConn
	open   <-chan struct{}
}

// A client is someone who has sent a datagram. The machine can send to no one else.
type client struct {
	port    *datagramPort
	address netip.AddrPort
}

// The machine knows each client as a port of the Gateway. When all are in use, the oldest is taken over.
const firstAlias, aliases = 1 << 15, 1 << 15

// A link exchanges datagrams with the machine.
type link struct {
	lock    sync.Mutex
	clients []client // by alias, less firstAlias
	aliasOf map[client]uint16
	oldest  int

	sending   sync.Mutex // apart, so that answers flow while QEMU takes no frames
	toMachine io.Writer
	lastID    uint16
}

func newLink(toMachine io.Writer) *link {
	return &link{toMachine: toMachine, aliasOf: map[client]uint16{}}
}

// alias returns c's, which it is given if it has none.
func (l *link) alias(c client) uint16 {
	l.lock.Lock()
	defer l.lock.Unlock()
	if alias, known := l.aliasOf[c]; known {
		return alias
	}
	place := len(l.clients)
	if place < aliases {
		l.clients = append(l.clients, c)
	} else {
		place, l.oldest = l.oldest, (l.oldest+1)%aliases
		delete(l.aliasOf, l.clients[place])
		l.clients[place] = c
	}
	l.aliasOf[c] = uint16(firstAlias + place)
	return l.aliasOf[c]
}

func (l *link) client(alias uint16) (c client, known bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if place := int(alias) - firstAlias; place >= 0 && place < len(l.clients) {
		return l.clients[place], true
	}
	return client{}, false
}

// passIn gives the machine a port's datagrams. Until a program has opened the port, they wait in the host's socket.
func (l *link) passIn(ended context.Context, d *datagramPort) {
	select {
	case <-d.open:
	case <-ended.Done():
		return
	}
	var frames []byte
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := d.socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		in := datagram{from: l.alias(client{d, from}), to: d.Guest.Number, data: buffer[:n]}
		l.sending.Lock()
		l.lastID++
		frames = in.appendFrames(frames[:0], l.lastID)
		_, err = l.toMachine.Write(frames)
		l.sending.Unlock()
		if err != nil {
			return
		}
	}
}

// passOut picks the answers out of all that the machine sends.
func (l *link) passOut(ended context.Context, fromMachine *os.File) {
	// The kernel has sent its last frame by then, so there is only the socket's buffer left to read.
	const lastFramesTime = 100 * time.Millisecond
	context.AfterFunc(ended, func() { fromMachine.SetReadDeadline(time.Now().Add(lastFramesTime)) })
	frames := frameReader{from: bufio.NewReaderSize(fromMachine, 1<<16)}
	for {
		out, err := frames.nextDatagram()
		if err != nil {
			return
		}
		if c, known := l.client(out.to); known {
			c.port.socket.WriteToUDPAddrPort(out.data, c.address) // if that fails it is lost, as any datagram may be
		}
	}
}
