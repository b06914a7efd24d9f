package relay

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// A Protocol is TCP or UDP, by the name that package net and QEMU use.
type Protocol string

// The protocols.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// A Port is one of the machine's.
type Port struct {
	Number   uint16
	Protocol Protocol
}

// String returns a form such as 8080/tcp, which is also the kernel's on abi.Ports.
func (p Port) String() string { return fmt.Sprintf("%d/%s", p.Number, p.Protocol) }

// A Publication lets the clients of an address on the host reach a port of the machine.
type Publication struct {
	Host  netip.AddrPort // of IPv4
	Guest Port
}

// Form is what ParsePublication reads.
const Form = "[ADDRESS:]HOSTPORT[:PORT][/udp]"

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// String returns what ParsePublication reads as p.
func (p Publication) String() string { return fmt.Sprintf("%v:%v", p.Host, p.Guest) }

// ParsePublication reads Form. Without an address, only the host's own programs can call.
func ParsePublication(text string) (Publication, error) {
	text, protocol, err := cutProtocol(text)
	if err != nil {
		return Publication{}, err
	}
	if strings.HasPrefix(text, "[") || strings.Contains(text, "::") {
		return Publication{}, errors.New("ADDRESS must be one of IPv4, such as 127.0.0.1")
	}
	address, parts := loopback, strings.Split(text, ":")
	if len(parts) > 3 {
		return Publication{}, errors.New("want " + Form)
	}
	if len(parts) == 3 || len(parts) == 2 && !isDigits(parts[0]) {
		if address, err = netip.ParseAddr(parts[0]); err != nil {
			return Publication{}, fmt.Errorf("%q is not an address such as 127.0.0.1, or 0.0.0.0 for all of the host's", parts[0])
		}
		parts = parts[1:]
	}
	host, err := parsePort(parts[0])
	if err != nil {
		return Publication{}, err
	}
	guest, err := parsePort(parts[len(parts)-1])
	return Publication{netip.AddrPortFrom(address, host), Port{guest, protocol}}, err
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func cutProtocol(text string) (rest string, p Protocol, err error) {
	rest, name, named := strings.Cut(text, "/")
	switch p = Protocol(strings.ToLower(name)); {
	case !named:
		return rest, TCP, nil
	case p != TCP && p != UDP:
		return "", "", fmt.Errorf("the protocol is tcp or udp, not %q", name)
	}
	return rest, p, nil
}

func parsePort(text string) (uint16, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535; want %s", text, Form)
	}
	return uint16(n), nil
}
