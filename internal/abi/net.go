package abi

import "time"

// The boot line's words for the network, beside ip=.
const (
	// InboundWord says that the network is only for connections that come in: lagom's -publish without -net.
	InboundWord = "net=inbound"
	// DHCPWord says that a program is to find the address, and Configure it.
	DHCPWord = "ip=dhcp"
	// RelayWord says that the host relays the machine's connections. It is told of Ports, and it
	// is the one to turn the machine off after FrameExit, when it has passed on all that they hold.
	RelayWord = "net=relayed"
)

// CardTask is the name of the network card's task. It is FIFO, but leaves that class by itself if a flood keeps it busy.
const CardTask = "net/eth0"

// An IP is an address. One of IPv4 is held as IPv6 maps it.
type IP [16]byte

// A Prefix is an interface's address, and the bits that it shares with its neighbours. The zero Prefix is none.
type Prefix struct {
	IP   IP
	Bits uint8 // of 32, for IPv4
}

// An IPConfig is what ip= or DHCP says of IPv4. Any part may be zero.
type IPConfig struct {
	Address     Prefix
	Gateway     IP
	NameServers [2]IP
}

// A Drop is a reason why a packet goes no further.
type Drop uint8

// The reasons.
const (
	DropMalformed Drop = iota
	DropChecksum
	DropNotOurs
	DropNoSocket
	DropSocketFull
	DropListenerFull
	DropBudget
	DropOutOfPlace
	DropFragment
	DropNoNeighbor
	DropLinkFull
	DropNoMemory
	DropStalled
	Drops // how many there are
)

// DropNames has each reason's name, and what it means.
var DropNames = [Drops]struct{ Name, Meaning string }{
	DropMalformed:    {"malformed", "its headers make no sense"},
	DropChecksum:     {"checksum", "it was damaged on the way"},
	DropNotOurs:      {"not_ours", "it is for another address, or of an unknown protocol"},
	DropNoSocket:     {"no_socket", "no socket has its port"},
	DropSocketFull:   {"socket_full", "its program is not keeping up"},
	DropListenerFull: {"listener_full", "its program is not accepting connections fast enough"},
	DropBudget:       {"budget", "it is for no program, and too many such are waiting"},
	DropOutOfPlace:   {"out_of_place", "it is a TCP segment that is old, or outside the window"},
	DropFragment:     {"fragment", "the rest of its datagram did not come, or did not fit"},
	DropNoNeighbor:   {"no_neighbor", "the next hop did not answer"},
	DropLinkFull:     {"link_full", "the device could not send it in time"},
	DropNoMemory:     {"no_memory", "the network has used up its memory"},
	DropStalled:      {"stalled", "its peer was not reading while memory was short, so its connection was reset"},
}

// Traffic counts what has passed one way.
type Traffic struct{ Packets, Bytes uint64 }

// Network describes the machine's.
type Network struct {
	HasLink   bool // there is an interface besides loopback. The rest of this group is about that
	Inbound   bool // see InboundWord
	WantsDHCP bool
	MAC       [6]byte
	MTU       uint32
	IPv4      IPConfig
	LinkLocal Prefix
	Global    Prefix // of IPv6, from a router's advertisement
	Router    IP

	Received, Sent, Looped Traffic
	Dropped                [32]uint64 // by Drop
	SYNCookies             uint64     // that have been sent
	Memory, MemoryLimit    uint64     // of packets and streams, in bytes
}

// Configure sets up IPv4. ENODEV: there is only loopback. EINVAL: the address is not one that a host may have, or
// the gateway is not its neighbour.
type Configure struct {
	IPv4 IPConfig // in
}

// A SocketState is one of TCP's, in the order of SocketStates.
type SocketState uint8

// Listening is the one state that no connection has.
const Listening SocketState = 10

// SocketStates has their names, as ss prints them.
var SocketStates = [...]string{
	"UNCONN", "SYN-SENT", "SYN-RECV", "ESTAB", "CLOSE-WAIT", "FIN-WAIT-1", "FIN-WAIT-2", "CLOSING", "LAST-ACK", "TIME-WAIT", "LISTEN",
}

// A Socket describes one of TCP, UDP or ICMP that has a port.
type Socket struct {
	Serial                uint64
	Local, Remote         IP
	LocalPort, RemotePort uint16
	Protocol              uint8 // IP's number for it
	State                 SocketState
	Program               TaskID // which pays for its work, or 0
	// In bytes. For a listener: the connections that wait to be accepted, and how many may.
	Unread, Unsent uint32
	MSS, Window    uint32 // Window is the congestion window, in bytes
	RoundTrip      time.Duration
	Resent, Drops  uint32
}

// Sockets lists them, batched as Tasks is.
type Sockets struct {
	After uint64 // in and out: a Serial
	Count uint32
	Batch [16]Socket
}

// IPForms is for messages about ip=.
const IPForms = "ip=dhcp, or ip=ADDRESS/BITS[,GATEWAY[,DNS[,DNS]]]"

// Parse reads what follows ip=, unless that is dhcp. A part that is empty is left zero.
func (c *IPConfig) Parse(s string) (ok bool) {
	*c = IPConfig{}
	var bits int
	if s, ok = c.Address.IP.parse4(s); !ok || s == "" || s[0] != '/' {
		return false
	}
	if bits, s, ok = parseNumber(s[1:], 32); !ok {
		return false
	}
	c.Address.Bits = uint8(bits)
	for _, ip := range [...]*IP{&c.Gateway, &c.NameServers[0], &c.NameServers[1]} {
		if s == "" || s[0] != ',' {
			break
		}
		if s = s[1:]; s != "" && s[0] != ',' {
			s, ok = ip.parse4(s)
		}
		if !ok {
			return false
		}
	}
	return s == ""
}

// parse4 reads the address that s begins with.
func (ip *IP) parse4(s string) (rest string, ok bool) {
	ip[10], ip[11] = 0xff, 0xff
	for i := 12; i < len(ip); i++ {
		if i > 12 {
			if s == "" || s[0] != '.' {
				return "", false
			}
			s = s[1:]
		}
		var n int
		if n, s, ok = parseNumber(s, 255); !ok {
			return "", false
		}
		ip[i] = byte(n)
	}
	return s, true
}

// parseNumber refuses a leading 0, which some would read as octal.
func parseNumber(s string, most int) (n int, rest string, ok bool) {
	digits := 0
	for ; digits < len(s) && s[digits]-'0' <= 9 && n <= most; digits++ {
		n = 10*n + int(s[digits]-'0')
	}
	return n, s[digits:], digits > 0 && n <= most && (digits == 1 || s[0] != '0')
}
