package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

const (
	loopback, card = "lo", "eth0"
	loopbackMTU    = 65536
)

var (
	statsFlag = interp.Flag{Name: "-s", Long: "--stats", Help: "add the traffic, and what was dropped and why"}
	briefFlag = interp.Flag{Name: "-br", Long: "--brief", Help: "print a line for each, as it always does"}
)

// IP returns the command ip.
func IP() *interp.Command {
	objects := []string{"address", "link", "route"}
	return &interp.Command{
		Name: "ip", Args: "[addr|link|route]", Max: 8, Standard: true,
		Flags:   []interp.Flag{statsFlag, only4Flag, only6Flag, briefFlag, interp.JSONFlag},
		Summary: "show the addresses, interfaces or routes",
		Detail: `Show the addresses, the interfaces or the routes. Any start of a word will do,
as in "ip a". It changes nothing: the boot line's ip= or DHCP sets the address.`,
		SuggestFor: []string{"ifconfig", "route"},
		Choices:    func(*interp.Shell, []string) []string { return objects },
		FlagAlias: func(_ *interp.Call, word string) string {
			if word == "-j" {
				return interp.JSONFlag.Name
			}
			return word
		},
		Run: func(c *interp.Call) error { return ip(c, objects) },
	}
}

func ip(c *interp.Call, objects []string) error {
	abbreviates := func(word string) func(string) bool {
		return func(whole string) bool { return word != "" && strings.HasPrefix(whole, word) }
	}
	word := c.Arg(objects[0])
	object := slices.IndexFunc(objects, abbreviates(word))
	if object < 0 {
		return parse.Unknown("ip object", word, parse.Nearest(word, objects))
	}
	if len(c.Args) > 2 || len(c.Args) == 2 && !slices.ContainsFunc([]string{"show", "list", "ls"}, abbreviates(c.Args[1])) {
		return exit.Usagef("cannot do %q: it only shows them all; the boot line's ip= or DHCP sets the address", strings.Join(c.Args[1:], " "))
	}
	n := new(abi.Network)
	if err := c.Kernel.Network(n); err != nil {
		return err
	}
	show := [...]func(*interp.Call, *abi.Network) error{showAddresses, showLinks, showRoutes}[object]
	if err := show(c, n); err != nil || !c.Has(statsFlag) {
		return err
	}
	return showCounters(c, n)
}

// cardPrefixes returns the addresses that the card has.
func cardPrefixes(n *abi.Network) (all []netip.Prefix) {
	for _, p := range []abi.Prefix{n.IPv4.Address, n.Global, n.LinkLocal} {
		if p != (abi.Prefix{}) {
			all = append(all, netip.PrefixFrom(sys.Address(p.IP), int(p.Bits)))
		}
	}
	return all
}

func showAddresses(c *interp.Call, n *abi.Network) error {
	var rows []row
	for _, p := range append([]netip.Prefix{netip.PrefixFrom(loopback4(), 8), netip.PrefixFrom(netip.IPv6Loopback(), 128)}, cardPrefixes(n)...) {
		a, device, family, scope := p.Addr(), card, "inet6", "global"
		if a.Is4() {
			family = "inet"
		}
		switch {
		case a.IsLoopback():
			device, scope = loopback, "host"
		case a.IsLinkLocalUnicast():
			scope = "link"
		}
		if wantsFamily(c, a) {
			rows = append(rows, row{table.String(device), table.String(family), table.String(a.String()).As(p.String()), table.Int(p.Bits()), table.String(scope)})
		}
	}
	err := newTable(c, column{"dev", "DEV", true}, column{"family", "FAMILY", true}, column{"address", "ADDRESS", true},
		column{key: "prefix_bits"}, column{"scope", "SCOPE", true}).Print(rows...)
	if n.HasLink && n.WantsDHCP && n.IPv4.Address == (abi.Prefix{}) {
		c.Note(card + " is waiting for a lease from a DHCP server.")
	}
	return err
}

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

func showLinks(c *interp.Call, n *abi.Network) error {
	rows := []row{{table.String(loopback), table.Int(loopbackMTU), table.String("").OrDash()}}
	if n.HasLink {
		mac := strings.ReplaceAll(fmt.Sprintf("% x", n.MAC[:]), " ", ":")
		rows = append(rows, row{table.String(card), table.Int(n.MTU), table.String(mac)})
	}
	return newTable(c, column{"dev", "DEV", true}, column{"mtu", "MTU", false}, column{"mac", "MAC", true}).Print(rows...)
}

func showRoutes(c *interp.Call, n *abi.Network) error {
	var rows []row
	for _, gateway := range []abi.IP{n.IPv4.Gateway, n.Router} {
		if a := sys.Address(gateway); gateway != (abi.IP{}) && wantsFamily(c, a) {
			rows = append(rows, row{table.String("default"), table.String(a.String()), table.String(card)})
		}
	}
	for _, p := range cardPrefixes(n) {
		if wantsFamily(c, p.Addr()) {
			rows = append(rows, row{table.String(p.Masked().String()), table.String("").OrDash(), table.String(card)})
		}
	}
	err := newTable(c, column{"destination", "DESTINATION", true}, column{"gateway", "GATEWAY", true}, column{"dev", "DEV", true}).Print(rows...)
	if n.Inbound || !n.HasLink {
		c.Note("The machine has no way out; lagom's -net user gives it one.")
	}
	return err
}

func showCounters(c *interp.Call, n *abi.Network) error {
	traffic := func(device string, received, sent abi.Traffic) row {
		return row{table.String(device), table.Int(received.Packets), table.Int(received.Bytes), table.Int(sent.Packets), table.Int(sent.Bytes)}
	}
	links := []row{traffic(loopback, n.Looped, n.Looped)}
	if n.HasLink {
		links = append(links, traffic(card, n.Received, n.Sent))
	}
	var drops []row
	for why, d := range &abi.DropNames {
		drops = append(drops, row{table.Int(n.Dropped[why]), table.String(d.Name), table.String(d.Meaning)})
	}
	for _, report := range []struct {
		columns []column
		rows    []row
	}{
		{[]column{{"dev", "DEV", true}, {"rx_packets", "RX-PACKETS", false}, {"rx_bytes", "RX-BYTES", false}, {"tx_packets", "TX-PACKETS", false}, {"tx_bytes", "TX-BYTES", false}}, links},
		{[]column{{"dropped", "DROPPED", false}, {"reason", "REASON", true}, {"meaning", "MEANING", true}}, drops},
		{[]column{{"memory_bytes", "MEMORY", false}, {"memory_limit_bytes", "LIMIT", false}, {"syn_cookies", "SYN-COOKIES", false}},
			[]row{{table.Int(n.Memory), table.Int(n.MemoryLimit), table.Int(n.SYNCookies)}}},
	} {
		c.Note("")
		if err := newTable(c, report.columns...).Print(report.rows...); err != nil {
			return err
		}
	}
	return nil
}
