//go:build linux

package procfs

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
)

// The files in /etc that Go's packages net and os/user read, and the one setting that net does.

func hosts(r *reader) bool {
	r.printf("127.0.0.1\tlocalhost lagom\n::1\tlocalhost lagom\n")
	return false
}

func passwd(r *reader) bool {
	r.printf("root:x:0:0:root:%s:/bin/sh\n", abi.HomeDir)
	return false
}

func group(r *reader) bool {
	r.printf("root:x:0:\n")
	return false
}

// resolvConf names a server even if the machine has no way out. So a program that looks a
// name up is refused by the kernel, which says why, and not by a closed port on loopback.
func resolvConf(r *reader) bool {
	var n abi.Network
	net.Describe(&n)
	for _, ip := range &n.IPv4.NameServers {
		if ip != (abi.IP{}) {
			r.printf("nameserver %d.%d.%d.%d\n", int(ip[12]), int(ip[13]), int(ip[14]), int(ip[15]))
		}
	}
	if len(r.record) == 0 && net.MachineReach() != net.Everywhere {
		r.printf("nameserver 192.0.2.53\n") // which RFC 5737 keeps from ever being anyone's
	}
	return false
}

func somaxconn(r *reader) bool {
	r.printf("%d\n", abi.MaxBacklog)
	return false
}

// sizeOf returns that of one of these files. Unlike those in /proc, they are expected to know it.
func sizeOf(n node) int64 {
	r := mem.New[reader](mem.Vital)
	if r == nil {
		return 0
	}
	defer mem.Delete(r)
	r.node = n
	r.renderNext()
	return int64(len(r.record))
}
