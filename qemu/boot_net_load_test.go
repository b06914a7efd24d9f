//go:build boot

package qemu_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// newCable returns lagom's flags for a card whose frames go to the test alone, each after its length, and what awaits QEMU's end of that.
func newCable(t *testing.T) (flags []string, plug func() (net.Conn, error)) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return []string{"-append", "ip=192.0.2.2/24", "-qemu",
		fmt.Sprintf("-netdev socket,id=n,connect=%v -device virtio-net-pci,netdev=n,romfile=,mac=%v", l.Addr(), cardMAC)}, l.Accept
}

var (
	cardMAC, ourMAC = net.HardwareAddr{2, 0, 0, 0, 0, 2}, net.HardwareAddr{2, 0, 0, 0, 0, 1}
	card4, our4     = []byte{192, 0, 2, 2}, []byte{192, 0, 2, 1}
	card6, our6     = netip.MustParseAddr("fe80::ff:fe00:2").AsSlice(), netip.MustParseAddr("fe80::1").AsSlice()
)

const icmp4, tcp, udp, fragment6, icmp6 = 1, 6, 17, 44, 58

func be16(n int) []byte { return []byte{byte(n >> 8), byte(n)} }

func checksum(parts ...[]byte) []byte {
	sum := 0
	for i, b := range slices.Concat(parts...) {
		sum += int(b) << (8 - i%2*8)
	}
	return be16(^((sum-1)%0xffff + 1))
}

// A framer builds frames whose checksums are right, whatever it does to each layer.
type framer struct{ damage func([]byte) []byte }

var faithful = framer{slices.Clone[[]byte]}

func (f framer) ethernet(kind int, body []byte) []byte {
	frame := f.damage(slices.Concat(cardMAC, ourMAC, be16(kind), body))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

func (f framer) arp() []byte {
	return f.ethernet(0x806, f.damage(slices.Concat([]byte{0, 1, 8, 0, 6, 4, 0, 1}, ourMAC, our4, make([]byte, 6), card4)))
}

func (f framer) summed(protocol byte, addresses, body []byte) []byte {
	body = f.damage(body)
	if at := map[byte]int{icmp4: 2, icmp6: 2, tcp: 16, udp: 6}[protocol]; at != 0 && at+2 <= len(body) {
		clear(body[at : at+2])
		pseudo := slices.Concat(addresses, []byte{0, protocol}, be16(len(body)))
		if protocol == icmp4 {
			pseudo = nil
		}
		copy(body[at:], checksum(pseudo, body))
	}
	return body
}

// ip4's place is the header's flags and offset.
func (f framer) ip4(protocol byte, place int, body []byte) []byte {
	addresses := slices.Concat(our4, card4)
	body = f.summed(protocol, addresses, body)
	header := f.damage(slices.Concat([]byte{0x45, 0}, be16(20+len(body)), be16(1), be16(place), []byte{64, protocol, 0, 0}, addresses))
	if len(header) >= 12 {
		copy(header[10:], checksum(header))
	}
	return f.ethernet(0x800, append(header, body...))
}

func (f framer) ip6(protocol byte, body []byte) []byte {
	addresses := slices.Concat(our6, card6)
	body = f.summed(protocol, addresses, body)
	return f.ethernet(0x86dd, append(f.damage(slices.Concat([]byte{0x60, 0, 0, 0}, be16(len(body)), []byte{protocol, 255}, addresses)), body...))
}

func toPort7(data string) []byte {
	return slices.Concat(be16(9), be16(7), be16(8+len(data)), be16(0), []byte(data))
}

// mangledFrame returns one of the kinds that the kernel reads, with some bytes changed or cut off.
func mangledFrame(r *rand.Rand) []byte {
	f := framer{func(b []byte) []byte {
		b = slices.Clone(b)
		for r.IntN(3) == 0 {
			b[r.IntN(len(b))] = byte(r.Uint32() >> (24 + r.IntN(8)))
		}
		if r.IntN(16) == 0 {
			b = b[:1+r.IntN(len(b))]
		}
		return b
	}}
	options := []byte{2, 4, 5, 180, 4, 2, 8, 10, 0, 0, 0, 1, 0, 0, 0, 0, 1, 3, 3, 7}
	segment := slices.Concat(be16(r.IntN(1<<16)), be16(7), make([]byte, 8), []byte{10 << 4, 1 << r.IntN(5)}, be16(1000), make([]byte, 4), options)
	quote := slices.Concat([]byte{0x45, 0, 0, 28, 0, 0, 0, 0, 64, udp, 0, 0}, card4, our4, be16(7), be16(9), be16(8), be16(0))
	prefix := slices.Concat([]byte{3, 4, 64, 0xc0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0}, netip.MustParseAddr("2001:db8::").AsSlice())
	switch r.IntN(11) {
	case 0:
		return f.arp()
	case 1:
		return f.ip4(tcp, 0, segment)
	case 2:
		return f.ip6(tcp, segment)
	case 3:
		return f.ip4(udp, 0, toPort7("data"))
	case 4:
		return f.ip6(udp, toPort7("data"))
	case 5: // a fragment
		return f.ip4(udp, r.IntN(2)<<13|2*r.IntN(4), toPort7("fragment"))
	case 6:
		return f.ip6(fragment6, slices.Concat([]byte{udp, 0}, be16(16*r.IntN(4)|r.IntN(2)), make([]byte, 4), toPort7("fragment")))
	case 7: // an echo request, or an error
		return f.ip4(icmp4, 0, slices.Concat([]byte{[]byte{8, 3}[r.IntN(2)], byte(r.IntN(5)), 0, 0, 0, 0, 2, 0}, quote))
	case 8: // an echo request
		return f.ip6(icmp6, []byte{128, 0, 0, 0, 0, 1, 0, 1})
	case 9: // a neighbour's solicitation or advertisement
		return f.ip6(icmp6, slices.Concat([]byte{135 + byte(r.IntN(2)), 0, 0, 0, 0, 0, 0, 0}, card6, []byte{1, 1}, ourMAC))
	}
	return f.ip6(icmp6, slices.Concat([]byte{134, 0, 0, 0, 64, 0, 1, 0}, make([]byte, 8), prefix)) // a router's advertisement
}

// awaitFrame closes the channel when the machine sends one that holds some text. It discards all the rest.
func awaitFrame(cable io.Reader, text string) <-chan struct{} {
	seen := make(chan struct{})
	go func() {
		frames := bufio.NewReader(cable)
		for size := uint32(0); binary.Read(frames, binary.BigEndian, &size) == nil; {
			frame := make([]byte, size)
			if io.ReadFull(frames, frame); bytes.Contains(frame, []byte(text)) {
				close(seen)
				io.Copy(io.Discard, frames)
				return
			}
		}
	}()
	return seen
}

func TestLongNetMangledFramesDoNoHarm(t *testing.T) {
	const count, question = 1_000_000, "are you still there?"
	eachArch(t, func(t *testing.T, arch image.Arch) {
		flags, plug := newCable(t)
		echo := startClerk(t, lagomRun(t, arch, append(flags, "-timeout", "10m", peerProgram, "echo")...))
		cable, err := plug()
		check(t, err)
		defer cable.Close()
		answered, frames, r := awaitFrame(cable, question), bufio.NewWriter(cable), rand.New(rand.NewPCG(1, 2))
		for range count { // QEMU reads no faster than the machine does, so none is lost
			frames.Write(mangledFrame(r))
		}
		// The question may find a queue full, as any datagram may.
		for asking := true; asking; {
			frames.Write(append(faithful.arp(), faithful.ip4(udp, 0, toPort7(question))...))
			select {
			case <-answered:
				asking = false
			case <-time.After(100 * time.Millisecond):
				asking = frames.Flush() == nil // if not, the machine has gone, and its status says why
			}
		}
		echo.ends("")
	})
}

func TestLongNetConnectionsTakeLittleMemoryAndLeaveNone(t *testing.T) {
	type growth struct {
		Left    int `json:"left_bytes"`
		EachEnd int `json:"each_end_bytes"`
	}
	const slack = 256 << 10 // for page tables and the slabs' caches. It is under 3 bytes for each connection
	eachArch(t, func(t *testing.T, arch image.Arch) {
		got := rows[growth](t, boot(t, arch, "-timeout", "20m", "-cpus", "1", peerProgram, "crowd", "10000", "100000").succeeds().stdout, "left_bytes")[0]
		if t.Logf("%+v", got); got.Left > slack || got.EachEnd >= 2<<10 {
			t.Errorf("want no more than %d bytes left, and an idle socket under 2 KiB", slack)
		}
	})
}
