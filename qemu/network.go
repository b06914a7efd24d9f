package qemu

import (
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/relay"
)

// A Network is what a machine has beyond loopback. The zero Network is nothing.
type Network struct {
	Uplink    Uplink
	Published []relay.Publication
}

// An Uplink is a machine's way out. At most one of its fields is set.
type Uplink struct {
	User bool   // QEMU makes connections on its behalf
	Tap  string // the name of a tap device of the host's
}

// ParseUplink reads "user" or "tap:NAME".
func ParseUplink(text string) (Uplink, error) {
	kind, name, named := strings.Cut(text, ":")
	switch kind = strings.ToLower(kind); {
	case kind == "user" && !named:
		return Uplink{User: true}, nil
	case kind == "tap" && name != "":
		return Uplink{Tap: name}, nil
	}
	return Uplink{}, errors.New("want user or tap:NAME")
}

// Exists reports whether u is a way out.
func (u Uplink) Exists() bool { return u != Uplink{} }

// String returns what ParseUplink reads as u, which Exists.
func (u Uplink) String() string {
	if u.User {
		return "user"
	}
	return "tap:" + u.Tap
}

// IsUser reports whether the machine is on QEMU's user network, which a Session's Relay is for.
func (n Network) IsUser() bool { return n.Uplink.User || len(n.Published) > 0 }

// Restricted reports whether the machine can be called, but cannot call out.
func (n Network) Restricted() bool { return n.IsUser() && !n.Uplink.User }

func (n Network) check() error {
	tap := n.Uplink.Tap
	if tap == "" {
		return nil
	}
	if len(n.Published) > 0 {
		return RangeError{errors.New("a machine on a tap device has an address of its own, and no ports to publish; drop -publish, or use -net user")}
	}
	if _, err := net.InterfaceByName(tap); err != nil { // as root, QEMU would make one that leads nowhere
		return fmt.Errorf("the host has no network device %q; make one with \"ip tuntap add NAME mode tap user $USER\"", tap)
	}
	return nil
}

// words returns those for the boot line, where the user's own come later and so win.
func (n Network) words() []string {
	switch {
	case n.Uplink.Tap != "":
		return []string{abi.DHCPWord}
	case n.Restricted():
		return []string{fmt.Sprintf("ip=%v,%v", relay.Guest, relay.Gateway), abi.InboundWord}
	case n.IsUser():
		return []string{fmt.Sprintf("ip=%v,%v,%v", relay.Guest, relay.Gateway, relay.NameServer)}
	}
	return nil
}

// WantsDHCP reports whether the last ip= on m's boot line asks for that, so that its image needs the client.
func (m Machine) WantsDHCP() (wants bool) {
	for _, word := range slices.Concat(m.Network.words(), m.BootLine) {
		if word = strings.ToLower(word); strings.HasPrefix(word, "ip=") {
			wants = word == abi.DHCPWord
		}
	}
	return wants
}

const netdevID = "lagom-net"

// networkFlags returns QEMU's arguments for the host's side of m's network, with those that a Relay is to forward, and for its card.
func (m Machine) networkFlags(forwards []relay.Publication) (backend, card []string) {
	n, mac := m.Network, relay.GuestMAC
	options := "user,id=" + netdevID
	switch tap := n.Uplink.Tap; {
	case tap != "":
		options = "tap,id=" + netdevID + ",script=no,downscript=no,ifname=" + strings.ReplaceAll(tap, ",", ",,")
		sum := crc32.ChecksumIEEE([]byte(tap)) // machines on one bridge must differ, and each should keep its lease
		mac[3], mac[4], mac[5] = byte(sum>>16), byte(sum>>8), byte(sum)
	case n.Restricted():
		options += ",restrict=on,ipv6=off"
	case !n.IsUser():
		return nil, nil
	}
	for _, f := range forwards {
		options += fmt.Sprintf(",hostfwd=%s:%v-%v:%d", f.Guest.Protocol, f.Host, relay.Guest.Addr(), f.Guest.Number)
	}
	cardOptions := fmt.Sprintf("netdev=%s,mac=%v", netdevID, net.HardwareAddr(mac[:]))
	if !m.lacksPCI() {
		cardOptions += ",romfile=" // nothing boots from the network, and the ROM is another package
	}
	return []string{"-netdev", options}, m.virtioDevice("virtio-net", cardOptions)
}

// frameFlags let a Relay send frames to the machine and see those from it, on QEMU's third and fourth
// descriptors after the standard three. A filter names its queue as the host's side sees it.
var frameFlags = []string{
	"-chardev", "socket,id=lagom-frames-in,fd=5", "-object", "filter-redirector,id=lagom-in,netdev=" + netdevID + ",queue=tx,indev=lagom-frames-in",
	"-chardev", "socket,id=lagom-frames-out,fd=6", "-object", "filter-mirror,id=lagom-out,netdev=" + netdevID + ",queue=rx,outdev=lagom-frames-out",
}
