//go:build linux

// Dhcp gets a Lagom machine its address. Lagom packs it when the boot line has ip=dhcp, and starts it in place of the first program:
//
//	dhcp PATH ARG0 [ARG...]
//
// It starts a copy of itself without arguments, which keeps a lease for as long as the machine runs. When that has
// its first lease, or has taken too long, the original becomes the program at PATH, which so is still the first.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
	"github.com/u-root/uio/rand"

	"github.com/lagom-os/lagom/internal/abi"
)

// patience is how long the first program is held back.
const patience = 10 * time.Second

func main() {
	log.SetFlags(0)
	log.SetPrefix("lagom: dhcp: ")
	var network abi.Network
	if err := abi.Call(&network); err != nil {
		log.Fatalf("this program runs on Lagom: %v", err)
	}
	switch args := os.Args[1:]; len(args) {
	case 0:
		log.Fatal(keepLease(network.MAC[:]))
	case 1:
		log.Fatal("usage: dhcp PATH ARG0 [ARG...]")
	default:
		if network.HasLink { // if not, the kernel has said so
			if err := awaitLease(); err != nil {
				log.Print(err)
			}
		}
		log.Fatalf("cannot start %s: %v", args[0], syscall.Exec(args[0], args[1:], os.Environ()))
	}
}

// awaitLease starts the copy, and waits for it to close its standard output.
func awaitLease() error {
	leased, itsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer leased.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	_, err = syscall.ForkExec(os.Args[0], os.Args[:1], &syscall.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: []uintptr{null.Fd(), itsEnd.Fd(), os.Stderr.Fd()},
		Sys: &syscall.SysProcAttr{Setpgid: true}, // a signal to the program's group is not for it
	})
	itsEnd.Close()
	if err != nil {
		return fmt.Errorf("starting the client: %w", err)
	}
	leased.SetReadDeadline(time.Now().Add(patience))
	if _, err := leased.Read(make([]byte, 1)); os.IsTimeout(err) {
		return fmt.Errorf("no lease after %v, so the program starts without an address; the search goes on, and ip=ADDRESS/BITS on the boot line needs no server", patience)
	}
	return nil
}

// keepLease returns only if it cannot begin.
func keepLease(mac net.HardwareAddr) error {
	rand.Reader = runtimeRandom{}
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: nclient4.ClientPort})
	if err != nil {
		return err
	}
	k, err := newKeeper(socket, mac, log.Default(), func(c abi.IPConfig) error { return abi.Call(&abi.Configure{IPv4: c}) })
	if err != nil {
		return err
	}
	return k.run(context.Background(), func() { os.Stdout.Close() })
}
