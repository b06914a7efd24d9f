//go:build linux

package main

import (
	"context"
	"io"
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

// FuzzAnswers has a server send any bytes as its offer and as its acknowledgements, but for the fields that name the
// client. That must not panic, flood the server, or give the machine an address that is not of IPv4.
func FuzzAnswers(f *testing.F) {
	const (
		span           = 40 * time.Second
		idAt, clientAt = 4, 28
	)
	mac, own := net.HardwareAddr{2, 0, 0, 0, 0, 1}, net.IPv4(192, 0, 2, 1)
	seed := func(kind dhcpv4.MessageType) []byte {
		m, err := dhcpv4.New(dhcpv4.WithMessageType(kind), dhcpv4.WithOption(dhcpv4.OptServerIdentifier(own)), dhcpv4.WithYourIP(net.IPv4(192, 0, 2, 9)),
			dhcpv4.WithNetmask(net.CIDRMask(28, 32)), dhcpv4.WithRouter(own), dhcpv4.WithDNS(own, own, own), dhcpv4.WithLeaseTime(30),
			dhcpv4.WithOption(dhcpv4.OptRenewTimeValue(20*time.Second)))
		if err != nil {
			f.Fatal(err)
		}
		m.OpCode = dhcpv4.OpcodeBootReply
		return m.ToBytes()
	}
	f.Add(seed(dhcpv4.MessageTypeOffer), seed(dhcpv4.MessageTypeAck))
	f.Add(seed(dhcpv4.MessageTypeOffer), seed(dhcpv4.MessageTypeNak))
	f.Fuzz(func(t *testing.T, offer, ack []byte) {
		synctest.Test(t, func(t *testing.T) {
			s, requests := newServer(t), 0
			s.mood = func(*dhcpv4.DHCPv4) (dhcpv4.Modifier, bool) {
				requests++
				return func(*dhcpv4.DHCPv4) {}, requests <= int(span/time.Second)
			}
			s.encode = func(answer *dhcpv4.DHCPv4) []byte {
				b := slices.Clone(ack)
				if answer.MessageType() == dhcpv4.MessageTypeOffer {
					b = slices.Clone(offer)
				}
				copy(b[min(idAt, len(b)):], answer.TransactionID[:])
				copy(b[min(clientAt, len(b)):], mac)
				return b
			}
			k, err := newKeeper(s, mac, log.New(io.Discard, "", 0), func(c abi.IPConfig) error {
				if c != (abi.IPConfig{}) && (!netip.AddrFrom16(c.Address.IP).Is4In6() || c.Address.Bits > 32) {
					t.Errorf("the machine is given %s", describe(c))
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), span)
			defer cancel()
			k.run(ctx, func() {})
			if requests > int(span/time.Second) {
				t.Errorf("the client has sent %d requests in %v", requests, span)
			}
		})
	})
}
