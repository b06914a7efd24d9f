//go:build boot

package qemu_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"
)

// The inner QEMU can reach this computer only by a -chardev, so its own network joins one address to that. The
// guest gets its lease there, calls that address, and sends back what the test writes.
func TestKVMCardCarriesAStream(t *testing.T) {
	const size, farEnd = 2 << 20, "192.0.2.100:7"
	eachKVMMachine(t, func(t *testing.T, m kvmMachine) {
		m.counted = false // a clock that skips idle time would run out while the guest waits for the test
		l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		check(t, err)
		defer l.Close()
		card := fmt.Sprintf("-chardev socket,id=far,host=127.0.0.1,port=%d %s,guestfwd=tcp:%s-chardev:far -device virtio-net-pci,netdev=n,romfile=",
			l.Addr().(*net.TCPAddr).Port, closedNetwork, farEnd)
		echo := startClerk(t, lagomRun(t, m.arch, append(patiently(m.flags()...), "-append", "ip=dhcp", "-qemu", card, peerProgram, "echo-to", farEnd)...))
		conn, err := l.Accept()
		check(t, err)
		defer conn.Close()
		start := time.Now()
		go io.Copy(conn, noise(size)) // an error shows in the answer
		check(t, wantNoise(io.LimitReader(conn, size), size))
		t.Logf("%d MiB went each way in %v", size>>20, time.Since(start))
		echo.ends(`lagom: dhcp: the address is 192\.0\.2\.77/24\n`)
	})
}
