//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/lagom-os/lagom/internal/abi"
)

// A server is the client's socket, and answers what is written there with a lease of 100 s.
type server struct {
	net.PacketConn
	t       *testing.T
	answers chan []byte
	closed  chan struct{}
	// mood returns what to add to an answer, or false for none.
	mood func(request *dhcpv4.DHCPv4) (dhcpv4.Modifier, bool)
	// encode returns the bytes of an answer.
	encode func(answer *dhcpv4.DHCPv4) []byte
}

func newServer(t *testing.T) *server {
	return &server{t: t, answers: make(chan []byte, 1), closed: make(chan struct{}), encode: (*dhcpv4.DHCPv4).ToBytes}
}

func (s *server) WriteTo(p []byte, _ net.Addr) (int, error) {
	request, err := dhcpv4.FromBytes(p)
	if err != nil || request.ClientIPAddr.IsUnspecified() && !request.IsBroadcast() {
		s.t.Errorf("no answer could reach the sender of %v: %v", request, err)
		return 0, err
	}
	kind := dhcpv4.MessageTypeAck
	if request.MessageType() == dhcpv4.MessageTypeDiscover {
		kind = dhcpv4.MessageTypeOffer
	}
	if change, answers := s.mood(request); answers {
		own := net.IPv4(192, 0, 2, 1)
		answer, _ := dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(kind), dhcpv4.WithOption(dhcpv4.OptServerIdentifier(own)),
			dhcpv4.WithYourIP(net.IPv4(192, 0, 2, 9)), dhcpv4.WithNetmask(net.CIDRMask(28, 32)), dhcpv4.WithRouter(own),
			dhcpv4.WithDNS(own, own, own), dhcpv4.WithLeaseTime(100), change)
		s.answers <- s.encode(answer)
	}
	return len(p), nil
}

func (s *server) ReadFrom(p []byte) (int, net.Addr, error) {
	select {
	case answer := <-s.answers:
		return copy(p, answer), nil, nil
	case <-s.closed:
		return 0, nil, net.ErrClosed
	}
}

func (s *server) Close() error {
	close(s.closed)
	return nil
}

func describe(c abi.IPConfig) string {
	if c == (abi.IPConfig{}) {
		return "none"
	}
	show := func(ip abi.IP) netip.Addr { return netip.AddrFrom16(ip).Unmap() }
	return fmt.Sprintf("%v/%d,%v,%v", show(c.Address.IP), c.Address.Bits, show(c.Gateway), show(c.NameServers[1]))
}

func TestTheMachineHasAnAddressExactlyWhileItHasALease(t *testing.T) {
	const usual = "192.0.2.9/28,192.0.2.1,192.0.2.1"
	asIs := func(*dhcpv4.DHCPv4) {}
	for _, test := range []struct {
		name     string
		from, to int             // the seconds between which the server is odd
		odd      dhcpv4.Modifier // nil if it is silent
		want     []string
	}{
		{"renewals change nothing", 0, 0, nil, []string{"0 " + usual, "leased"}},
		{"a late server", 0, 2, nil, []string{"3 " + usual, "leased"}},
		{"a missed renewal", 40, 70, nil, []string{"0 " + usual, "leased"}},
		{"the lease runs out", 40, 102, nil, []string{"0 " + usual, "leased", "100 none", "103 " + usual}},
		{"a refusal", 40, 51, dhcpv4.WithMessageType(dhcpv4.MessageTypeNak), []string{"0 " + usual, "leased", "50 none", "53 " + usual}},
		{"another router", 40, 999, dhcpv4.WithRouter(net.IPv4(192, 0, 2, 2)), []string{"0 " + usual, "leased", "50 192.0.2.9/28,192.0.2.2,192.0.2.1"}},
		{"no address", 0, 2, dhcpv4.WithYourIP(net.IPv4zero), []string{"3 " + usual, "leased"}},
		{"a mask with gaps", 0, 2, dhcpv4.WithNetmask(net.IPv4Mask(255, 0, 255, 0)), []string{"3 " + usual, "leased"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				second := func() int { return int(time.Since(start).Seconds()) }
				s := newServer(t)
				s.mood = func(*dhcpv4.DHCPv4) (dhcpv4.Modifier, bool) {
					if test.from <= second() && second() < test.to {
						return test.odd, test.odd != nil
					}
					return asIs, true
				}
				var got []string
				k, err := newKeeper(s, net.HardwareAddr{2, 0, 0, 0, 0, 1}, log.New(t.Output(), "", 0), func(c abi.IPConfig) error {
					got = append(got, fmt.Sprint(second(), " ", describe(c)))
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), 333*time.Second)
				defer cancel()
				k.run(ctx, func() { got = append(got, "leased") })
				if !slices.Equal(got, test.want) {
					t.Errorf("got  %q\nwant %q", got, test.want)
				}
			})
		})
	}
}
