package tcp

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/packet/packettest"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A rig is a Conn whose program, peer and clock a test plays. It checks every byte that goes out or is read.
// Its numbers and timestamps count from each end's first, so a SYN is 0 and the first byte is 1.
type rig struct {
	Conn
	t             *testing.T
	now           abi.Time
	origin        wire.Seq // of both ends' numbers and clocks, but for peerShift
	link          Path
	peerPool      *packet.Pool
	hogged        *packet.Buffer
	written, read int
	sent          []sent // that the script has yet to expect
	peerWindow    uint16
	step          string
}

const (
	peerShift   = 300
	poolBuffers = 1024
)

// A sent is a segment, without its bytes.
type sent struct {
	wire.TCP
	Len int
}

func newRig(t *testing.T, origin wire.Seq) *rig {
	r := &rig{t: t, now: abi.Time(time.Second), origin: origin, peerPool: packettest.NewPool(64), peerWindow: 60000}
	r.link = Path{MSS: 1460, ISS: origin, ClockBase: origin - 1000}
	r.Options = Options{SendBuffer: 100_000, ReceiveBuffer: 10_000, NoDelay: true}
	r.Init(packettest.NewPool(poolBuffers))
	return r
}

func (r *rig) fail(format string, args ...any) {
	r.t.Fatalf("from %#x, at %q: "+format, append([]any{r.origin, r.step}, args...)...)
}

// stream returns the bytes that either end has from some number on.
func stream(from, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte((from + i) % 251)
	}
	return b
}

// shift moves a header's numbers: those of its sender, and those of its receiver.
func shift(h *wire.TCP, own, other wire.Seq) {
	h.Seq += own
	if h.Has(wire.ACK) {
		h.Ack += other
	}
	if h.Timestamped {
		h.Timestamp, h.Echo = h.Timestamp+own, h.Echo+other
	}
	for i := range h.SACKCount {
		h.SACKs[i].Start += other
		h.SACKs[i].End += other
	}
}

func (r *rig) input(s sent) Verdict {
	data := packettest.Chain(r.peerPool, 0, stream(s.Seq.Minus(0), s.Len))
	defer r.peerPool.Free(data)
	shift(&s.TCP, r.origin+peerShift, r.origin)
	return r.Input(r.now, &Segment{TCP: s.TCP, Data: data.All()})
}

func (r *rig) write(n int) {
	if data := packettest.Chain(r.pool, 0, stream(1+r.written, n)); data != nil {
		r.Write(data)
		r.written += n
	}
}

func (r *rig) consume(n int) {
	if got := packettest.Bytes(r.Unread().First(n)); !bytes.Equal(got, stream(1+r.read, n)) {
		r.fail("the %d bytes that were read are wrong", len(got))
	}
	r.Consume(n)
	r.read += n
}

// hog takes so many of the pool's Buffers, in place of those that it had taken.
func (r *rig) hog(buffers int) {
	r.pool.Free(r.hogged)
	r.hogged = nil
	if buffers > 0 {
		r.hogged = r.pool.NewChain(0, buffers*packet.Size)
	}
}

func (r *rig) flush() {
	for seg := new(Segment); r.Output(r.now, seg, true); {
		shift(&seg.TCP, -r.origin, -r.origin-peerShift)
		if !bytes.Equal(packettest.Bytes(seg.Data), stream(seg.Seq.Minus(0), seg.Data.Len)) {
			r.fail("the bytes from %d are wrong", seg.Seq)
		}
		r.sent = append(r.sent, sent{seg.TCP, seg.Data.Len})
		if len(r.sent) > 100_000 {
			r.fail("it never stops sending")
		}
	}
}

// pass lets time go by, and returns how much had gone when the first segment was sent, or else all of it.
func (r *rig) pass(d time.Duration) (first time.Duration) {
	start, end := r.now, r.now.Add(d)
	first = d
	for rings := 0; r.Deadline() <= end; rings++ {
		if rings > 100_000 {
			r.fail("its timer never stops ringing")
		}
		r.now = max(r.now, r.Deadline())
		r.Expire(r.now)
		r.flush()
		if len(r.sent) > 0 {
			first = min(first, r.now.Since(start))
		}
	}
	r.now = end
	return first
}

// finish checks that a connection which is closed and left alone comes to an end, and frees its memory.
func (r *rig) finish() {
	r.step = "the end"
	r.hog(0)
	r.Orphan(r.now)
	r.flush()
	r.pass(Linger)
	if n := packettest.InUse(r.pool); !r.Finished() || n != 0 {
		r.fail("it is in state %d with %d buffers", r.state, n)
	}
}

// A script is steps, divided by lines or semicolons. It must expect every segment that is sent.
//
//	< S 0 mss 1000 sackok       a segment arrives: its flags or ".", its numbers, and other fields by name
//	< . 1:101 ack 1 = ignored   and has a Verdict
//	> . 1 ack 1 sack 201:301    one is sent. Of the named fields, only blocks are checked without being given
//	> . 1:4001 by 1000          four are
//	wait 300ms                  time passes, and nothing is sent before its end
//	skip 1m                     time passes, and whatever is sent is lost
//
// The other steps are in do.
type script struct{ name, steps string }

// play runs each script three times: also where its numbers change sign, and where they wrap round.
func play(t *testing.T, scripts []script) {
	for _, s := range scripts {
		t.Run(s.name, func(t *testing.T) {
			for _, origin := range []wire.Seq{5000, 1<<31 - 1500, 1<<32 - 1500} {
				r := newRig(t, origin)
				for _, step := range strings.FieldsFunc(s.steps, func(c rune) bool { return c == '\n' || c == ';' }) {
					if words := strings.Fields(step); len(words) > 0 {
						r.step = strings.TrimSpace(step)
						r.do(words[0], words[1:])
					}
				}
				r.expectSilence()
				r.finish()
			}
		})
	}
}

func (r *rig) expectSilence() {
	if len(r.sent) > 0 {
		r.fail("it has also sent %+v", r.sent[0])
	}
}

var errnos = map[string]syscall.Errno{
	"none": 0, "refused": syscall.ECONNREFUSED, "reset": syscall.ECONNRESET, "pipe": syscall.EPIPE,
	"timeout": syscall.ETIMEDOUT, "unreachable": syscall.EHOSTUNREACH,
}

func (r *rig) do(verb string, args []string) {
	if verb == ">" {
		r.expect(args)
		return
	}
	r.expectSilence()
	check := func(got any, holds bool) {
		if !holds {
			r.fail("it is %v", got)
		}
	}
	switch verb {
	case "<":
		s, more := r.parse(wire.TCP{Window: r.peerWindow}, args)
		r.peerWindow = s.Window
		got := []string{Taken: "taken", Ignored: "ignored", NoMemory: "dropped", Refused: "refused"}[r.input(s)]
		check(got, more["="] == "" || more["="] == got)
	case "accept":
		s, _ := r.parse(wire.TCP{Window: r.peerWindow}, args)
		shift(&s.TCP, r.origin+peerShift, r.origin)
		r.Accept(r.now, r.link, &s.TCP)
	case "connect":
		r.Connect(r.now, r.link)
	case "write":
		r.write(r.number(args[0]))
	case "read":
		r.consume(r.number(args[0]))
	case "shutdown":
		r.CloseWrite()
	case "close":
		r.Orphan(r.now)
	case "abort":
		r.Abort()
	case "unreachable":
		r.Unreachable(r.origin.Add(r.number(args[0])), syscall.EHOSTUNREACH)
	case "toobig":
		r.TooBig(r.origin.Add(r.number(args[0])), r.number(args[1]))
	case "wait":
		first := r.pass(r.duration(args[0]))
		if first < r.duration(args[0]) {
			r.fail("after only %v it has sent %+v", first, r.sent[0])
		}
	case "skip":
		r.pass(r.duration(args[0]))
		r.sent = nil

	// Settings.
	case "nagle":
		r.NoDelay = false
	case "keepalive":
		r.KeepAlive, r.KeepIdle, r.KeepInterval, r.KeepCount = true, 10*time.Second, time.Second, 3
	case "usertimeout":
		r.UserTimeout = r.duration(args[0])
	case "buffer":
		r.ReceiveBuffer = r.number(args[0])
	case "burst":
		r.link.Burst = r.number(args[0])
	case "hog":
		r.hog(r.number(args[0]))

	// Checks.
	case "state":
		check(abi.SocketStates[r.state], abi.SocketStates[r.state] == strings.Replace(args[0], "CLOSED", "UNCONN", 1))
	case "error":
		want, known := errnos[args[0]]
		check(r.Err, known && r.Err == want)
	case "unread":
		check(r.Unread().Len, r.Unread().Len == r.number(args[0]))
	case "cwnd":
		check(r.Status().Window, r.Status().Window == r.number(args[0]))
	case "idle":
		check(r.Deadline(), r.Deadline() == abi.Never)
	default:
		r.fail("there is no such step")
	}
	r.flush()
}

func (r *rig) expect(args []string) {
	for done := 0; ; {
		if len(r.sent) == 0 {
			r.fail("it has sent nothing more")
		}
		got := r.sent[0]
		r.sent = r.sent[1:]
		got.Flags &^= wire.PSH
		want, more := r.parse(got.TCP, args)
		left := want.Len - done
		want.Seq, want.Len = want.Seq.Add(done), left
		if more["by"] != "" {
			want.Len = min(left, r.number(more["by"]))
		}
		if got != want {
			r.fail("it has sent\n%+v, not\n%+v", got, want)
		}
		if want.Len == left {
			return
		}
		done += want.Len
	}
}

// parse takes the fields that are not named from another header. It also returns the words that are not fields.
func (r *rig) parse(h wire.TCP, words []string) (s sent, more map[string]string) {
	h.Flags, h.SACKCount, h.SACKs = h.Flags&wire.ACK, 0, [4]wire.Range{}
	for letter, flag := range map[string]wire.Flags{"S": wire.SYN, "F": wire.FIN, "R": wire.RST} {
		if strings.Contains(words[0], letter) {
			h.Flags |= flag
		}
	}
	numbers := r.numbers(words[1])
	h.Seq, more = numbers.Start, map[string]string{}
	if i := slices.Index(words, "sackok"); i >= 0 {
		h.SACKPermitted, words = true, slices.Concat(words[:i], words[i+1:])
	}
	for pair := range slices.Chunk(words[2:], 2) {
		switch name, value := pair[0], pair[1]; name {
		case "ack":
			h.Flags, h.Ack = h.Flags|wire.ACK, wire.Seq(r.number(value))
		case "win":
			h.Window = uint16(r.number(value))
		case "mss":
			h.MSS = uint16(r.number(value))
		case "scale":
			h.Scales, h.Scale = true, uint8(r.number(value))
		case "ts":
			h.Timestamped, h.Timestamp = true, wire.Seq(r.number(value))
		case "echo":
			h.Echo = wire.Seq(r.number(value))
		case "sack":
			h.SACKs[h.SACKCount] = r.numbers(value)
			h.SACKCount++
		case "by", "=":
			more[name] = value
		default:
			r.fail("there is no field %q", name)
		}
	}
	return sent{h, numbers.Len()}, more
}

func (r *rig) numbers(word string) wire.Range {
	start, end, isRange := strings.Cut(word, ":")
	if !isRange {
		end = start
	}
	return wire.Range{Start: wire.Seq(r.number(start)), End: wire.Seq(r.number(end))}
}

func (r *rig) number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		r.fail("%v", err)
	}
	return n
}

func (r *rig) duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	if err != nil {
		r.fail("%v", err)
	}
	return d
}
