package network

import (
	"net/netip"
	"strconv"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	tcpFlag       = interp.Flag{Name: "-t", Long: "--tcp", Help: "only TCP"}
	udpFlag       = interp.Flag{Name: "-u", Long: "--udp", Help: "only UDP"}
	listeningFlag = interp.Flag{Name: "-l", Long: "--listening", Help: "those that wait for peers, in place of the connections"}
	allFlag       = interp.Flag{Name: "-a", Long: "--all", Help: "both kinds"}
	programFlag   = interp.Flag{Name: "-p", Long: "--processes", Help: "add the program that pays for each"}
	infoFlag      = interp.Flag{Name: "-i", Long: "--info", Help: "add TCP's figures, and the packets dropped"}
)

// SS returns the command ss.
func SS() *interp.Command {
	return &interp.Command{
		Name: "ss", Standard: true,
		Flags:   []interp.Flag{tcpFlag, udpFlag, listeningFlag, allFlag, programFlag, infoFlag, only4Flag, only6Flag, numericFlag, interp.JSONFlag},
		Summary: "list the sockets",
		Detail: `List the sockets of TCP, UDP and ping. RECV-Q is the bytes that the program has
not read, and SEND-Q those that the peer has not acknowledged. For a listener
they are the connections that wait to be accepted, and how many may.`,
		SuggestFor: []string{"netstat", "lsof"},
		Run:        ss,
	}
}

func ss(c *interp.Call) error {
	sockets, err := sys.AllSockets(c.Kernel)
	if err != nil {
		return err
	}
	var rows []row
	for i := range sockets {
		if s := &sockets[i]; wantsSocket(c, s) {
			rows = append(rows, socketRow(c.Kernel, s))
		}
	}
	with := func(f interp.Flag, heading string) string {
		if c.Has(f) {
			return heading
		}
		return ""
	}
	return newTable(c,
		column{"protocol", "NETID", true}, column{"state", "STATE", true}, column{"recv_q", "RECV-Q", false}, column{"send_q", "SEND-Q", false},
		column{"local_address", "LOCAL", true}, column{key: "local_port"}, column{"peer_address", "PEER", true}, column{key: "peer_port"},
		column{"pid", with(programFlag, "PID"), false}, column{"program", with(programFlag, "PROGRAM"), true},
		column{"rtt_us", with(infoFlag, "RTT"), false}, column{"mss_bytes", with(infoFlag, "MSS"), false}, column{"cwnd_bytes", with(infoFlag, "CWND"), false},
		column{"retransmits", with(infoFlag, "RETRANS"), false}, column{"drops", with(infoFlag, "DROPS"), false},
	).Print(rows...)
}

func wantsSocket(c *interp.Call, s *abi.Socket) bool {
	waits := s.State == abi.Listening || s.RemotePort == 0 && s.State == 0
	protocol := c.Has(tcpFlag) && s.Protocol == syscall.IPPROTO_TCP || c.Has(udpFlag) && s.Protocol == syscall.IPPROTO_UDP
	return (protocol || !c.Has(tcpFlag) && !c.Has(udpFlag)) && (c.Has(allFlag) || c.Has(listeningFlag) == waits) && wantsFamily(c, sys.Address(s.Local))
}

func socketRow(k sys.Kernel, s *abi.Socket) row {
	owner := abi.Task{ID: s.Program}
	if s.Program != 0 {
		_ = k.Task(&owner) // if it has just ended, it has no name
	}
	return row{
		table.String(protocolName(s.Protocol)), table.String(abi.SocketStates[s.State]), table.Int(s.Unread), table.Int(s.Unsent),
		endCell(s.Local, s.LocalPort), table.Int(int(s.LocalPort)), endCell(s.Remote, s.RemotePort), table.Int(int(s.RemotePort)),
		table.Int(s.Program).OrDash(), format.NameCell(owner.Name).OrDash(),
		table.Micros(s.RoundTrip).OrDash(), table.Int(s.MSS).OrDash(), table.Int(s.Window).OrDash(), table.Int(s.Resent), table.Int(s.Drops),
	}
}

func protocolName(number uint8) string {
	switch number {
	case syscall.IPPROTO_TCP:
		return "tcp"
	case syscall.IPPROTO_UDP:
		return "udp"
	}
	return "icmp"
}

// endCell has an address, and in its text the port too. A star stands for any.
func endCell(ip abi.IP, port uint16) table.Cell {
	a, number := sys.Address(ip), "*"
	if port != 0 {
		number = strconv.Itoa(int(port))
	}
	host := a.String()
	switch {
	case a == netip.IPv6Unspecified():
		host = "*"
	case a.Is6():
		host = "[" + host + "]"
	}
	return table.String(a.String()).As(host + ":" + number)
}
