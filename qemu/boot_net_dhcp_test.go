//go:build boot

package qemu_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

// closedNetwork is QEMU's own, with its DHCP server and no way out. Its addresses are not those that lagom knows.
const closedNetwork = "-netdev user,id=n,restrict=on,ipv6=off,net=192.0.2.0/24,dhcpstart=192.0.2.77"

func TestBootNetShellRunsWithALease(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "sched rt -1; echo pid $$; ip a; ss -ulp; ping -c 2 -i 0.01 -s 3000 192.0.2.2 && ping -c 1 ::1 && ip -s -json link",
			"-append", "ip=dhcp", "-qemu", closedNetwork+" -device virtio-net-pci,netdev=n,romfile=").succeeds()
		wantMatch(t, o.stderr, `\Alagom: dhcp: the address is 192\.0\.2\.77/24\n\z`)
		wantMatch(t, o.stdout, `^pid 1$`, `^eth0 +inet +192\.0\.2\.77/24 `, `^udp +UNCONN .* 0\.0\.0\.0:68 .* dhcp$`,
			`^3008 bytes from 192\.0\.2\.2: icmp_seq=2 ttl=255 `, `^64 bytes from ::1: icmp_seq=1 ttl=64 `, `^\{"dev":"eth0","rx_packets":[1-9]`)
	})
}

// Without IPv4, QEMU's network ignores the client. An empty hub would too, but with one qboot halts under QEMU 7.2.
func TestLongNetProgramStartsWithoutALease(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "ip a", "-append", "ip=dhcp", "-qemu", "-netdev user,id=n,restrict=on,ipv4=off,ipv6=on -device virtio-net-pci,netdev=n,romfile=").succeeds()
		wantMatch(t, o.stderr, `\Alagom: dhcp: no lease after 10s, .*\n\z`)
		wantMatch(t, o.stdout, `waiting for a lease`)
	})
}

// Libvirt puts each device behind a root port.
func TestHardwareImageGetsItsAddressBehindARootPort(t *testing.T) {
	devices := strings.Fields(closedNetwork + " -device pcie-root-port,id=root1,chassis=1 -device virtio-net-pci,bus=root1,netdev=n,romfile=")
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		f := map[image.Arch]firmware{image.AMD64: seaBIOS, image.ARM64: aavmf}[arch]
		disk := makeImage(t, arch, "-append", "selftest=off ip=dhcp", "-c", "ping -c 1 192.0.2.2; sched sleep")
		wantMatch(t, f.powerOn(t, slices.Concat(serialOnStdio, onDisk(disk), devices)...).transcript(), `the address is 192\.0\.2\.77/24`, `^64 bytes from `)
	})
}
