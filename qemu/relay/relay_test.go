package relay

import (
	"bytes"
	"io"
	"net/netip"
	"strings"
	"testing"
)

func TestPublicationsAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"8080":               "127.0.0.1:8080:8080/tcp",
		"8080:80":            "127.0.0.1:8080:80/tcp",
		"0.0.0.0:80":         "0.0.0.0:80:80/tcp",
		"127.0.0.2:1:53/UDP": "127.0.0.2:1:53/udp",
		"":                   "is not a port",
		"0":                  "is not a port",
		"65536":              "is not a port",
		"80:":                "is not a port",
		"127.0.0.1":          "is not a port",
		"80,hostfwd=x":       "is not a port",
		":80":                "is not an address",
		"localhost:80":       "is not an address",
		"1:2:3":              "is not an address",
		"1:2:3:4":            "want " + Form,
		"[::1]:80":           "IPv4",
		"80/sctp":            "tcp or udp",
	} {
		p, err := ParsePublication(text)
		if err == nil && p.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v, want %s", text, p, err, want)
		}
	}
}

func TestTheOldestClientLosesItsAlias(t *testing.T) {
	l := newLink(io.Discard)
	numbered := func(n int) client { return client{address: netip.AddrPortFrom(loopback, uint16(n))} }
	if _, known := l.client(firstAlias); known {
		t.Error("the machine can send before anyone has called")
	}
	first := l.alias(numbered(0))
	for n := 1; n < aliases; n++ {
		l.alias(numbered(n))
	}
	if l.alias(numbered(0)) != first || l.alias(numbered(aliases)) != first || len(l.aliasOf) != aliases {
		t.Errorf("the alias %d was not kept and then reused, or %d clients are too many", first, len(l.aliasOf))
	}
	if c, _ := l.client(first); c != numbered(aliases) {
		t.Errorf("answers go to %v", c.address)
	}
}

// answer returns d's frames, as the machine would send them.
func answer(d datagram) []byte {
	return bytes.ReplaceAll(d.appendFrames(nil, 1), append(Gateway.AsSlice(), Guest.Addr().AsSlice()...), append(Guest.Addr().AsSlice(), Gateway.AsSlice()...))
}

func TestADatagramThatLacksAFragmentIsDropped(t *testing.T) {
	const each = 4 + ethernetSize + ipSize + fragmentSize
	long := answer(datagram{7, 8, make([]byte, 4000)})
	r := frameReader{from: io.MultiReader(bytes.NewReader(long[:each]), bytes.NewReader(long[2*each:]), bytes.NewReader(long))}
	if d, err := r.nextDatagram(); err != nil || d.from != 7 || d.to != 8 || len(d.data) != 4000 {
		t.Errorf("got %d bytes from %d to %d, %v", len(d.data), d.from, d.to, err)
	}
	if _, err := r.nextDatagram(); err != io.EOF {
		t.Errorf("a second datagram came: %v", err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(answer(datagram{7, 8, make([]byte, 2000)}))
	f.Fuzz(func(t *testing.T, frames []byte) {
		r := frameReader{from: bytes.NewReader(frames)}
		for d, err := r.nextDatagram(); err == nil; d, err = r.nextDatagram() {
			if len(d.data) > len(frames) {
				t.Fatalf("%d bytes came of %d", len(d.data), len(frames))
			}
		}
	})
}
