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

	"github.com/lagom-os/lagom/image"
)

// inOwnNetwork reports whether the test is in a network namespace of its own, with a tap device. If not, it runs it again in one.
func inOwnNetwork(t *testing.T) bool {
	const variable = "LAGOM_TEST_HAS_NAMESPACE"
	if os.Getenv(variable) != "" {
		for _, words := range []string{"tuntap add tap0 mode tap", "address add 192.0.2.1/24 dev tap0", "address add fe80::1/64 dev tap0 nodad", "link set tap0 up"} {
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
