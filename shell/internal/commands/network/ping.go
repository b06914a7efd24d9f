package network

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	countFlag    = interp.Flag{Name: "-c", Value: "N", Help: "stop after so many requests"}
	intervalFlag = interp.Flag{Name: "-i", Value: "SECONDS", Help: "the time between them (default 1)"}
	lingerFlag   = interp.Flag{Name: "-W", Value: "SECONDS", Help: "how long to wait after the last (default 5)"}
	deadlineFlag = interp.Flag{Name: "-w", Value: "SECONDS", Help: "stop after so long"}
	sizeFlag     = interp.Flag{Name: "-s", Value: "BYTES", Help: "the data in each (default 56)"}
	hopsFlag     = interp.Flag{Name: "-t", Value: "TTL", Help: "the hops that each may take (default 64)"}
	quietFlag    = interp.Flag{Name: "-q", Help: "print only the summary"}
)

// Ping returns the command ping.
func Ping() *interp.Command {
	return &interp.Command{
		Name: "ping", Args: "<address>", Min: 1, Max: 1, Standard: true,
		Flags:   []interp.Flag{countFlag, intervalFlag, lingerFlag, deadlineFlag, sizeFlag, hopsFlag, quietFlag, only4Flag, only6Flag, numericFlag, interp.JSONFlag},
		Summary: "time the echoes from an address",
		Detail: `Send ICMP echo requests until Ctrl-C, and time the answers. It fails if there
are none. It looks up no name but localhost.`,
		Run: ping,
	}
}

// A pinger is one run of ping.
type pinger struct {
	*interp.Call
	to                         netip.Addr
	count, size                int
	hops                       uint8
	interval, linger, deadline time.Duration

	socket  sys.EchoSocket
	data    []byte
	pending map[uint16]time.Time // when each request that has no answer was sent
	replies *table.Table[row]

	sent, received, failed int
	least, most, total     time.Duration
}

func ping(c *interp.Call) (err error) {
	p := &pinger{Call: c, pending: map[uint16]time.Time{}}
	if err := p.readFlags(); err != nil {
		return err
	}
	if p.socket, err = c.Kernel.OpenEcho(p.to, p.hops); err != nil {
		return fmt.Errorf("%v: %w", p.to, err)
	}
	defer p.socket.Close()
	for i := range p.size {
		p.data = append(p.data, byte(i))
	}
	p.replies = newTable(c, column{key: "address"}, column{key: "seq"}, column{key: "bytes"}, column{key: "ttl"}, column{key: "rtt_us"})
	c.Note(fmt.Sprintf("PING %v: %d data bytes", p.to, p.size))
	err = p.exchange()
	if err := cmp.Or(p.summarize(), err); err != nil || p.received > 0 {
		return err
	}
	return exit.Failure
}

func (p *pinger) readFlags() error {
	const longestData = 65507 // that IPv4 can carry
	seconds := func(what string, f interp.Flag, otherwise string) (time.Duration, error) {
		return parse.Time(what, "s", time.Millisecond, 10000*time.Hour).Parse(p.Value(f, otherwise))
	}
	var errs [7]error
	p.to, errs[0] = p.target()
	p.count, errs[1] = parse.Int("count", p.Value(countFlag, fmt.Sprint(math.MaxInt32)), 1, math.MaxInt32)
	p.size, errs[2] = parse.Int("size", p.Value(sizeFlag, "56"), 0, longestData)
	p.hops, errs[3] = parse.Int[uint8]("TTL", p.Value(hopsFlag, "64"), 1, math.MaxUint8)
	p.interval, errs[4] = seconds("interval", intervalFlag, "1")
	p.linger, errs[5] = seconds("wait", lingerFlag, "5")
	p.deadline, errs[6] = seconds("deadline", deadlineFlag, "10000h")
	return cmp.Or(errs[:]...)
}

func (p *pinger) target() (netip.Addr, error) {
	word := p.Args[0]
	switch a, err := netip.ParseAddr(word); {
	case word == "localhost" && p.Has(only6Flag):
		return netip.IPv6Loopback(), nil
	case word == "localhost":
		return loopback4(), nil
	case err != nil:
		return a, exit.Usagef("%q is not an address such as 10.0.2.2 or ::1, and the shell looks up no names", word)
	case !wantsFamily(p.Call, a.Unmap()):
		return a, exit.Usagef("%v is not of the version of IP that was asked for", a)
	default:
		return a.Unmap(), nil
	}
}

// exchange sends the requests, and between them takes in the answers.
func (p *pinger) exchange() error {
	next := time.Now()
	end := next.Add(p.deadline)
	for {
		now := time.Now()
		switch due := !now.Before(next); {
		case !now.Before(end), p.sent == p.count && (due || p.received+p.failed >= p.sent):
			return nil
		case due:
			if err := p.send(now); err != nil {
				return err
			}
			if next = now.Add(p.interval); p.sent == p.count {
				next = now.Add(p.linger)
			}
		}
		until := next
		if end.Before(next) {
			until = end
		}
		if err := p.receive(until); err != nil {
			return err
		}
	}
}

func (p *pinger) send(now time.Time) error {
	p.sent++
	p.pending[uint16(p.sent)] = now
	return p.noteFailure(p.socket.Send(uint16(p.sent), p.data))
}

// noteFailure counts an error that the network may get over, and returns any other.
func (p *pinger) noteFailure(err error) error {
	if err != syscall.EHOSTUNREACH && err != syscall.ENETUNREACH {
		return err
	}
	p.failed++
	if !p.Has(quietFlag) {
		p.Note(fmt.Sprintf("%v: %v", p.to, err))
	}
	return nil
}

func (p *pinger) receive(until time.Time) error {
	echo, err := p.socket.Receive(p.Context, until)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	} else if err != nil {
		return p.noteFailure(err)
	}
	sentAt, awaited := p.pending[echo.Sequence]
	if !awaited || !bytes.Equal(echo.Data, p.data) { // it is a repeat, or damaged
		return nil
	}
	delete(p.pending, echo.Sequence)
	trip, size := time.Since(sentAt), sys.EchoHeaderSize+len(echo.Data)
	if p.received++; p.received == 1 {
		p.least = trip
	}
	p.least, p.most, p.total = min(p.least, trip), max(p.most, trip), p.total+trip
	switch {
	case p.Has(quietFlag):
	case p.Has(interp.JSONFlag):
		err = p.replies.Print(row{table.String(p.to.String()), table.Int(int(echo.Sequence)), table.Int(size), table.Int(echo.HopLimit), table.Micros(trip)})
	default:
		_, err = fmt.Fprintf(p.Stdout, "%d bytes from %v: icmp_seq=%d ttl=%d time=%v\n", size, p.to, echo.Sequence, echo.HopLimit, table.Micros(trip))
	}
	return err
}

func (p *pinger) summarize() error {
	p.Note("")
	return newTable(p.Call,
		column{"sent", "SENT", false}, column{"received", "RECEIVED", false}, column{"errors", "ERRORS", false}, column{"loss_percent", "LOSS%", false},
		column{"min_us", "MIN", false}, column{"mean_us", "MEAN", false}, column{"max_us", "MAX", false},
	).Print(row{
		table.Int(p.sent), table.Int(p.received), table.Int(p.failed), table.Ratio(int64(p.sent-p.received), int64(p.sent), 100),
		table.Micros(p.least).OrDash(), table.Micros(p.total / time.Duration(max(p.received, 1))).OrDash(), table.Micros(p.most).OrDash(),
	})
}
