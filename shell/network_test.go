package main

import (
	"context"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

func ipOf(text string) abi.IP { return netip.MustParseAddr(text).As16() }

func (k *fakeKernel) Network(n *abi.Network) error {
	*n = abi.Network{
		HasLink: true, MAC: [6]byte{0x52, 0x54, 0, 1, 2, 3}, MTU: 1500, LinkLocal: abi.Prefix{IP: ipOf("fe80::1"), Bits: 64},
		IPv4:     abi.IPConfig{Address: abi.Prefix{IP: ipOf("192.0.2.9"), Bits: 24}, Gateway: ipOf("192.0.2.1")},
		Received: abi.Traffic{Packets: 1, Bytes: 60}, Sent: abi.Traffic{Packets: 2, Bytes: 120},
	}
	n.Dropped[abi.DropSocketFull] = 7
	return nil
}

// Sockets gives one in each batch.
func (k *fakeKernel) Sockets(list *abi.Sockets) error {
	const established = 3
	all := []abi.Socket{
		{Protocol: syscall.IPPROTO_TCP, State: abi.Listening, LocalPort: 80, Unsent: 4096, Program: 10},
		{Protocol: syscall.IPPROTO_TCP, State: established, Local: ipOf("::1"), LocalPort: 80, Remote: ipOf("::1"), RemotePort: 40000, Unread: 5},
		{Protocol: syscall.IPPROTO_UDP, Local: ipOf("0.0.0.0"), LocalPort: 53, Program: 10, Drops: 7},
	}
	list.Count = uint32(copy(list.Batch[:1], all[list.After:]))
	list.After += uint64(list.Count)
	return nil
}

// A fakeEcho answers request n after n ms, and twice. 192.0.2.2 loses the second, and 192.0.2.3 all.
type fakeEcho struct {
	to      string
	answers []sys.Echo
}

func (k *fakeKernel) OpenEcho(to netip.Addr, _ uint8) (sys.EchoSocket, error) {
	if to.String() == "198.51.100.1" {
		return nil, syscall.ENETUNREACH
	}
	return &fakeEcho{to: to.String()}, nil
}

func (e *fakeEcho) Send(sequence uint16, data []byte) error {
	if echo := (sys.Echo{Sequence: sequence, HopLimit: 63, Data: data}); e.to != "192.0.2.3" && (e.to != "192.0.2.2" || sequence != 2) {
		e.answers = append(e.answers, echo, echo)
	}
	return nil
}

func (e *fakeEcho) Receive(ctx context.Context, until time.Time) (sys.Echo, error) {
	if len(e.answers) == 0 {
		if err := interp.Pause(ctx, time.Until(until)); err != nil {
			return sys.Echo{}, err
		}
		return sys.Echo{}, os.ErrDeadlineExceeded
	}
	echo := e.answers[0]
	e.answers = e.answers[1:]
	return echo, interp.Pause(ctx, time.Duration(echo.Sequence)*time.Millisecond)
}

func (e *fakeEcho) Close() error { return nil }

func TestNetworkReports(t *testing.T) {
	for command, want := range map[string]string{
		"ip -4 a": `DEV   FAMILY  ADDRESS       SCOPE
lo    inet    127.0.0.1/8   host
eth0  inet    192.0.2.9/24  global
`,
		"ip link show": `DEV     MTU  MAC
lo    65536  -
eth0   1500  52:54:00:01:02:03
`,
		"ip r": `DESTINATION   GATEWAY    DEV
default       192.0.2.1  eth0
192.0.2.0/24  -          eth0
fe80::/64     -          eth0
`,
		"ss": `NETID  STATE  RECV-Q  SEND-Q  LOCAL     PEER
tcp    ESTAB       5       0  [::1]:80  [::1]:40000
`,
		"ss -tulpn": `NETID  STATE   RECV-Q  SEND-Q  LOCAL       PEER  PID  PROGRAM
tcp    LISTEN       0    4096  *:80        *:*    10  server
udp    UNCONN       0       0  0.0.0.0:53  *:*    10  server
`,
		"ping -c 3 192.0.2.2": `PING 192.0.2.2: 56 data bytes
64 bytes from 192.0.2.2: icmp_seq=1 ttl=63 time=1ms
64 bytes from 192.0.2.2: icmp_seq=3 ttl=63 time=3ms

SENT  RECEIVED  ERRORS  LOSS%  MIN  MEAN  MAX
   3         2       0   33.3  1ms   2ms  3ms
`,
	} {
		withRig(t, command, func(r *rig) {
			if got := r.must(command); got != want {
				r.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

func TestNetworkCommandsSayWhatHappened(t *testing.T) {
	for _, test := range []struct {
		command string
		status  exit.Status
		want    string
		takes   time.Duration
	}{
		{"ip -s -j l", exit.Success, `{"dropped":7,"reason":"socket_full",`, 0},
		{"ip -s -j l", exit.Success, `{"dev":"eth0","rx_packets":1,"rx_bytes":60,"tx_packets":2,"tx_bytes":120}`, 0},
		{"ss -ua -json", exit.Success, `"local_address":"0.0.0.0","local_port":53,`, 0},
		{"ip addr add 192.0.2.1/24 dev eth0", exit.Misuse, "ip= or DHCP sets the address", 0},
		{"ping example.com", exit.Misuse, "looks up no names", 0},
		{"ping -6 127.0.0.1", exit.Misuse, "version of IP", 0},
		{"ping -c 0 localhost", exit.Misuse, "count 0 is out of range", 0},
		{"ping 198.51.100.1", exit.Failure, "network is unreachable", 0},
		{"ping -c 2 -i 0.5 -W 2 -json 192.0.2.3", exit.Failure, `{"sent":2,"received":0,"errors":0,"loss_percent":100,`, 2500 * time.Millisecond},
		{"ping -w 2.5 -q -json ::1", exit.Success, `{"sent":3,"received":3,`, 2500 * time.Millisecond},
		{"ping -c 1 localhost", exit.Success, "from 127.0.0.1", time.Millisecond},
	} {
		withRig(t, test.command, func(r *rig) {
			start := time.Now()
			stdout, stderr, status := r.run(test.command)
			if took := time.Since(start); status != test.status || !strings.Contains(stdout+stderr, test.want) || took != test.takes {
				r.Errorf("got %v after %v, with %q and %q", status, took, stdout, stderr)
			}
		})
	}
}
