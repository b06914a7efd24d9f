package netsim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lagom-os/lagom/kernel/net/wire"
)

// An Exchange is one connection. Each end sends its bytes and a FIN, checks the other's, and closes.
type Exchange struct {
	Client, Server Host
	To             wire.AddrPort
	Up, Down       int           // bytes from the client and from the server: at least 1
	Piece          int           // the most in one write; 0 for any amount
	Stall          time.Duration // how long the ends wait before they first read, which may shut their windows
	Answers        bool          // the server writes only once it has read all
}

// Complete runs some exchanges at once, and returns how long they took.
func (w *World) Complete(exchanges ...Exchange) (time.Duration, error) {
	const patience = time.Hour
	var failure error
	start, left := w.now, 2*len(exchanges)
	for _, e := range exchanges {
		newEnd := func(name string, out, in flow) *end {
			p := &end{out: out, in: in, piece: e.Piece, stalled: true}
			p.finish = func(err error) {
				left--
				if err != nil {
					failure = fmt.Errorf("the %s of port %d: %w", name, e.To.Port, err)
				}
			}
			w.After(e.Stall, func() {
				p.stalled = false
				p.run()
			})
			return p
		}
		up, down := flow{at: 977 * int(e.To.Port), left: e.Up}, flow{at: 331*int(e.To.Port) + 1, left: e.Down}
		client, server := newEnd("client", up, down), newEnd("server", down, up)
		server.answers = e.Answers
		if err := e.Server.AcceptOne(e.To.Port, server.begin, server.run); err != nil {
			return 0, err
		}
		s, err := e.Client.Dial(e.To, client.run)
		if err != nil {
			return 0, err
		}
		client.begin(s)
	}
	if !w.RunUntil(patience, func() bool { return left == 0 || failure != nil }) {
		failure = fmt.Errorf("%d ends have not finished after %v", left, patience)
	}
	return w.now.Since(start), failure
}

// Trial joins two hosts by a cable with some loss and with every other fault. It runs random exchanges over that,
// of both versions of IP and opened from either side, and then checks that nothing is left.
func (w *World) Trial(a, b Host, loss float64, connections int, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 2))
	upTo := func(bits int) int { return 1 + random.IntN(1<<random.IntN(bits+1)) } // small numbers are common
	delay := time.Duration(upTo(9)) * 100 * time.Microsecond
	w.Join(a, b, Cable{Delay: delay, Loss: loss, Repeat: 0.02, Reorder: 0.05, Corrupt: 0.01}, seed)
	exchanges := make([]Exchange, connections)
	for i := range exchanges {
		e := Exchange{Client: a, Server: b, Up: upTo(18), Down: upTo(18), Piece: 100 * upTo(10), Answers: random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			e.Client, e.Server = b, a
		}
		e.To = wire.AddrPort{Addr: e.Server.IPv4(), Port: wire.Port(1000 + i)}
		if random.IntN(2) == 0 {
			e.To.Addr = e.Server.IPv6()
		}
		if random.IntN(4) == 0 {
			e.Stall = time.Duration(upTo(13)) * time.Millisecond
		}
		exchanges[i] = e
	}
	if _, err := w.Complete(exchanges...); err != nil {
		return err
	}
	w.Run(time.Hour)
	return errors.Join(a.Leaks(), b.Leaks())
}

// text is what every stream repeats, each from a place of its own. Its length is a prime.
var text = sync.OnceValue(func() []byte {
	b := make([]byte, 1_000_003)
	rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// A flow is what remains of one direction's bytes.
type flow struct{ at, left int }

func (f *flow) next() []byte {
	b := text()[f.at%len(text()):]
	return b[:min(len(b), f.left)]
}

func (f *flow) skip(n int) { f.at, f.left = f.at+n, f.left-n }

// An end is the program at one end of an Exchange.
type end struct {
	stream          Stream // nil before it has one, and after it has closed that
	out, in         flow
	piece           int
	answers         bool
	stalled, sawEOF bool
	finish          func(error)
	room            [8 << 10]byte
}

func (e *end) begin(s Stream) {
	e.stream = s
	e.run()
}

// run goes on until it would block.
func (e *end) run() {
	if e.stream == nil {
		return
	}
	if err := errors.Join(e.read(), e.write()); err != nil || e.out.left == 0 && e.sawEOF {
		e.stream.Close()
		e.stream = nil
		e.finish(err)
	}
}

func (e *end) write() error {
	for e.out.left > 0 && (e.sawEOF || !e.answers) {
		b := e.out.next()
		if e.piece > 0 {
			b = b[:min(len(b), e.piece)]
		}
		n, err := e.stream.Write(b)
		if err != nil {
			return fmt.Errorf("with %d bytes to write: %w", e.out.left, err)
		}
		if n == 0 {
			break
		}
		e.out.skip(n)
		if e.out.left == 0 {
			e.stream.CloseWrite()
		}
	}
	return nil
}

func (e *end) read() error {
	for !e.stalled && !e.sawEOF {
		want := e.in.next()
		n, err := e.stream.Read(e.room[:min(max(len(want), 1), len(e.room))])
		switch {
		case err == io.EOF && e.in.left == 0:
			e.sawEOF = true
		case err != nil:
			return fmt.Errorf("with %d bytes to read: %w", e.in.left, err)
		case n == 0:
			return nil
		case !bytes.HasPrefix(want, e.room[:n]):
			return fmt.Errorf("with %d bytes to read: the next are wrong", e.in.left)
		}
		e.in.skip(n)
	}
	return nil
}
