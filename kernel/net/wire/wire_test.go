package wire

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// naiveChecksum is RFC 1071's.
func naiveChecksum(b []byte) uint16 {
	var sum uint32
	for i, c := range b {
		sum += uint32(c) << (8 * (1 - i%2))
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}

func FuzzChecksumInPieces(f *testing.F) {
	for size := range 100 {
		f.Add(bytes.Repeat([]byte{0xff}, size), uint8(size/2), uint8(3))
		f.Add(bytes.Repeat([]byte{0xfe, 0xff, byte(size)}, size), uint8(size), uint8(size/3))
	}
	f.Fuzz(func(t *testing.T, b []byte, first, second uint8) {
		i := min(int(first), len(b))
		j := min(i+int(second), len(b))
		var sum Sum
		sum.Add(b[:i])
		sum.Add(b[i:j])
		sum.Add(b[j:])
		if got, want := sum.Checksum(), naiveChecksum(b); got != want {
			t.Errorf("it is %#x, not %#x", got, want)
		}
	})
}

func TestAddressesAgreeWithNetip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		raw := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 127, 0x80, 0xc0, 0xe0, 0xf0, 0xfe, 0xff}), size, size)
		rawA, rawB := raw.Draw(t, "a"), raw.Draw(t, "b")
		a, b := AddrOf(rawA), AddrOf(rawB)
		theirA, _ := netip.AddrFromSlice(rawA)
		theirB, _ := netip.AddrFromSlice(rawB)
		if theirA.Is4In6() {
			t.Skip()
		}
		bits := rapid.IntRange(0, 8*size).Draw(t, "bits")
		got := [...]bool{a.Is4(), a.IsAny(), a.IsLoopback(), a.IsMulticast(), a.IsLinkLocal(), a.Less(b), Prefix{a, bits}.Contains(b)}
		want := [...]bool{
			theirA.Is4(), theirA.IsUnspecified(), theirA.IsLoopback(), theirA.IsMulticast(), theirA.Is6() && theirA.IsLinkLocalUnicast(), theirA.Less(theirB),
			!theirA.IsUnspecified() && netip.PrefixFrom(theirA, bits).Contains(theirB),
		}
		if got != want {
			t.Fatalf("for %v/%d and %v it says %v, not %v", theirA, bits, theirB, got, want)
		}
	})
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

const (
	addresses4 = "0a000001 0a000002"
	addresses6 = "fe800000000000000000000000000001 fe800000000000000000000000000002"
	tcpStart   = "0001 0002 00000003 00000004"
)

var ipHeaders = []struct {
	name, bytes string
	size        int
}{
	{"IPv4's options are passed over", "46 00 0018 0000 0000 40 11 0000" + addresses4 + "01010101", 24},
	{"a header of under 20 bytes", "44 00 0018 0000 0000 40 11 0000" + addresses4, 0},
	{"options that are missing", "46 00 0018 0000 0000 40 11 0000" + addresses4, 0},
	{"a length that is less than the header", "45 00 0013 0000 0000 40 11 0000" + addresses4, 0},
	{"an unknown version", "55 00 0014 0000 0000 40 11 0000" + addresses4, 0},
	{"IPv6's extensions are passed over", "60000000 0010 00 40" + addresses6 + "3c00000000000000 1100000000000000", 56},
	{"too many of them", "60000000 0028 00 40" + addresses6 + strings.Repeat("3c00000000000000", 4) + "1100000000000000", 0},
	{"one that runs past the end", "60000000 0010 00 40" + addresses6 + "1101000000000000", 0},
	{"a route with hops left", "60000000 0008 2b 40" + addresses6 + "1100000100000000", 0},
	{"an address of IPv4 in IPv6", "60000000 0000 11 40" + addresses6[:32] + "00000000000000000000ffff7f000001", 0},
}

func TestOddIPHeaders(t *testing.T) {
	for _, c := range ipHeaders {
		if size := new(IP).Parse(unhex(c.bytes)); size != c.size {
			t.Errorf("%s: the size is %d, want %d", c.name, size, c.size)
		}
	}
}

var tcpHeaders = []struct {
	name, bytes string
	size        int
	mss         uint16
	scale       uint8
}{
	{"a header of under 20 bytes", tcpStart + "4002 0000 00000000", 0, 0, 0},
	{"options that are missing", tcpStart + "6002 0000 00000000", 0, 0, 0},
	{"an unknown option is passed over", tcpStart + "7002 0000 00000000 fe04aaaa 020405b4", 28, 1460, 0},
	{"an option of no length ends them", tcpStart + "7002 0000 00000000 fe00aaaa 020405b4", 28, 0, 0},
	{"so does one that is too long", tcpStart + "7002 0000 00000000 020405b4 03050700", 28, 1460, 0},
	{"a scale is at most 14", tcpStart + "6002 0000 00000000 0303ff00", 24, 0, 14},
	{"only a SYN has an MSS", tcpStart + "6010 0000 00000000 020405b4", 24, 0, 0},
}

func TestOddTCPHeaders(t *testing.T) {
	for _, c := range tcpHeaders {
		var h TCP
		if size := h.Parse(unhex(c.bytes)); size != c.size || h.MSS != c.mss || h.Scale != c.scale {
			t.Errorf("%s: the size is %d, of %+v", c.name, size, h)
		}
	}
}

// In the fuzz targets, whatever Parse accepts must survive being put and parsed again.

func same[H comparable](t *testing.T, first, again H) {
	if first != again {
		t.Errorf("%+v comes back as %+v", first, again)
	}
}

func FuzzIP(f *testing.F) {
	for _, c := range ipHeaders {
		f.Add(unhex(c.bytes))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var h, again IP
		if size := h.Parse(b); size != 0 {
			if !h.To.Is4() && (!h.IsPart() || h.Protocol.extends()) {
				h.Fragment, h.Protocol = Fragment{}, ProtocolUDP
			}
			h.Put(b[:size])
			again.Parse(b)
			same(t, h, again)
		}
	})
}

func FuzzTCP(f *testing.F) {
	for _, c := range tcpHeaders {
		f.Add(unhex(c.bytes))
	}
	f.Add(unhex(tcpStart + "b010 0000 00000000 0101080a 00000001 00000002 0101050a 00000003 00000004"))
	f.Fuzz(func(t *testing.T, b []byte) {
		var h, again TCP
		if h.Parse(b) != 0 && h.Size() <= 60 { // without Put's padding, more can fit
			b = make([]byte, h.Size())
			h.Put(b)
			again.Parse(b)
			same(t, h, again)
		}
	})
}

func FuzzEthernetARPAndUDP(f *testing.F) {
	f.Add(unhex("0001 0800 0604 0001 020000000001 0a000001 000000000000 0a000002"))
	f.Fuzz(func(t *testing.T, b []byte) {
		unchanged := func(size int, put func([]byte)) {
			again := make([]byte, len(b))
			put(again)
			same(t, string(b[:size]), string(again[:size]))
		}
		if h := new(Ethernet); h.Parse(b) {
			unchanged(EthernetSize, h.Put)
		}
		if h := new(ARP); h.Parse(b) {
			unchanged(ARPSize, h.Put)
		}
		if h := new(UDP); h.Parse(b) {
			unchanged(ProtocolUDP.ChecksumAt(), h.Put)
		}
	})
}

func FuzzICMP(f *testing.F) {
	f.Add(unhex("8700 0000 00000000"+addresses6[:32]+"0101020000000001"), true)
	f.Add(unhex("8600 0000 00000009 0000000000000000 03044040 00000100 00000100 00000000"+addresses6[:32]), true)
	f.Add(unhex("030d 0000 00000000"), false)
	f.Fuzz(func(t *testing.T, b []byte, six bool) {
		var h, again ICMP
		p := ProtocolICMP4
		if six {
			p = ProtocolICMP6
		}
		if !h.Parse(b, p) || h.Message == Unknown {
			return
		}
		room := make([]byte, DiscoverySize)
		h.Put(room, p)
		again.Parse(room, p)
		same(t, h, again)
		var d, dAgain Discovery
		if h.Message.IsDiscovery() && d.Parse(b[ICMPSize:], h.Message) && h.Message != RouterAdvertisement {
			d.Prefix = Prefix{}
			dAgain.Parse(d.Put(room, h.Message), h.Message)
			same(t, d, dAgain)
		}
	})
}
