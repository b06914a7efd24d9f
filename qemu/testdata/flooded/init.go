package main

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// startLinuxNetwork does what ip= does on Lagom. The modules' names give the order in which they must be loaded.
func startLinuxNetwork() {
	for _, module := range must(filepath.Glob("/*.ko")) {
		check(unix.InitModule(must(os.ReadFile(module)), ""))
	}
	socket, card := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), must(unix.NewIfreq("eth0"))
	check(card.SetInet4Addr([]byte{192, 0, 2, 2}))
	check(unix.IoctlIfreq(socket, unix.SIOCSIFADDR, card))
	card.SetUint16(unix.IFF_UP)
	check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, card))
}
