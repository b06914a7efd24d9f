//go:build boot

package qemu_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/server4"

	"github.com/lagom-os/lagom/image"
)

// inOwnNetwork reports whether the test is in a network namespace of its own, with a tap device. If not, it runs it again in one.
func inOwnNetwork(t *testing.T) bool {
	const variable = "LAGOM_TEST_HAS_NAMESPACE"
	if os.Getenv(variable) != "" {
		for _, words := range []string{"tuntap add tap0 mode tap", "address add 192.0.2.1/24 dev tap0", "address add fe80::1/64 dev tap0 nodad", "link set tap0 up", "link set lo up"} {
			if output, err := exec.Command("ip", strings.Fields(words)...).CombinedOutput(); err != nil {
				t.Skipf("cannot make a tap device: ip %s: %v: %s", words, err, output)
			}
		}
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Environ(), variable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	switch {
	case cmd.Process == nil:
		t.Skipf("cannot make a network namespace: %v", err)
	case err != nil:
		t.Fail()
	case strings.Contains(string(output), "--- SKIP"):
		t.SkipNow()
	}
	return false
}

// On a tap device the peer is Linux's own TCP, and the card offers to sum and to cut up segments.
func TestLongNetLinuxGetsBackWhatItSends(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		echo := startClerk(t, lagomRun(t, arch, "-timeout", "5m", "-net", "tap:tap0", "-append", "ip=192.0.2.2/24", peerProgram, "echo"))
		start := time.Now()
		check(t, echoStream("192.0.2.2:7", 100<<20))
		t.Logf("100 MiB went each way in %v", time.Since(start))
		check(t, echoStream("["+linkLocalOf(t)+"%tap0]:7", 2<<20))
		echoDatagrams(t, "192.0.2.2:7")
		echo.ends("")
	})
}

// Unlike QEMU's own server, this one is reached through Linux, which checks the client's datagrams.
func TestLongNetMachineOnATapGetsALeaseAndRenewsIt(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		own, leased := net.IPv4(192, 0, 2, 1), net.IPv4(192, 0, 2, 50)
		renewals := make(chan net.Addr, 100)
		server, err := server4.NewServer("tap0", &net.UDPAddr{Port: dhcpv4.ServerPort}, func(conn net.PacketConn, client net.Addr, request *dhcpv4.DHCPv4) {
			kind := dhcpv4.MessageTypeAck
			if request.MessageType() == dhcpv4.MessageTypeDiscover {
				kind = dhcpv4.MessageTypeOffer
			}
			answer, _ := dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(kind), dhcpv4.WithOption(dhcpv4.OptServerIdentifier(own)),
				dhcpv4.WithYourIP(leased), dhcpv4.WithNetmask(net.CIDRMask(24, 32)), dhcpv4.WithOption(dhcpv4.OptRenewTimeValue(5*time.Second)))
			conn.WriteTo(answer.ToBytes(), client) // an error shows as a machine without an address
			if request.ClientIPAddr.Equal(leased) {
				renewals <- client
			}
		})
		check(t, err)
		defer server.Close()
		go server.Serve()

		echo := startClerk(t, lagomRun(t, arch, "-net", "tap:tap0", peerProgram, "echo"))
		check(t, echoStream("192.0.2.50:7", 100))
		// If the first renewal got no answer, a second would not come for a long time.
		for range 2 {
			select {
			case from := <-renewals:
				wantMatch(t, from.String(), `^192\.0\.2\.50:68$`)
			case <-time.After(bootTimeout):
				t.Fatal("the lease is not renewed")
			}
		}
		check(t, echoStream("192.0.2.50:7", 100))
		echo.ends(`lagom: dhcp: the address is 192\.0\.2\.50/24\n`)
	})
}

// In a network of its own, every socket is lagom's or QEMU's.
func TestBootNetPublishedPortsAreOnLoopbackAlone(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	eachArch(t, func(t *testing.T, arch image.Arch) {
		echo := startClerk(t, lagomRun(t, arch, "-publish", "7007:7", "-publish", "7007:7/udp", peerProgram, "echo"))
		table, err := exec.Command("ss", "--no-header", "--listening", "--tcp", "--udp", "--numeric").Output()
		check(t, err)
		wantMatch(t, string(table), `^tcp .* 127\.0\.0\.1:7007 `, `^udp .* 127\.0\.0\.1:7007 `)
		for line := range strings.Lines(string(table)) {
			if local := strings.Fields(line)[4]; !strings.HasPrefix(local, "127.0.0.1:") {
				t.Errorf("other computers can call %s", local)
			}
		}
		echo.ends("")
	})
}

// linkLocalOf returns the machine's address of IPv6, which is made of the Ethernet address that Linux has learned.
func linkLocalOf(t *testing.T) string {
	table, err := exec.Command("ip", "neighbour", "show", "192.0.2.2").Output()
	check(t, err)
	_, rest, _ := strings.Cut(string(table), "lladdr ")
	text, _, _ := strings.Cut(rest, " ")
	m, err := net.ParseMAC(text)
	check(t, err)
	return net.IP{0: 0xfe, 0x80, 8: m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]}.String()
}
