//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"

	"github.com/lagom-os/lagom/internal/abi"
)

// A keeper gets a lease, renews it, and gets another when that fails (RFC 2131, section 4.4).
type keeper struct {
	client    *nclient4.Client
	log       *log.Logger
	configure func(abi.IPConfig) error
	current   abi.IPConfig
}

const (
	// A message is sent so many times, and each wait for its answer is twice the last.
	tries, firstWait = 4, time.Second
	// failurePause keeps a server that refuses at once from being flooded.
	failurePause = 3 * time.Second
	// shortestLease does the same for one that gives no time, and usualLease is for one that does not say.
	shortestLease, usualLease = 10 * time.Second, time.Hour
)

// byBroadcast asks for answers that reach a machine which has no address yet.
var byBroadcast = dhcpv4.WithBroadcast(true)

func newKeeper(socket net.PacketConn, mac net.HardwareAddr, log *log.Logger, configure func(abi.IPConfig) error) (*keeper, error) {
	client, err := nclient4.NewWithConn(socket, mac, nclient4.WithRetry(tries), nclient4.WithTimeout(firstWait))
	return &keeper{client: client, log: log, configure: configure}, err
}

// run returns when ctx ends. It calls leased once, when the machine first has an address.
func (k *keeper) run(ctx context.Context, leased func()) error {
	defer k.client.Close()
	leased = sync.OnceFunc(leased)
	for ctx.Err() == nil {
		lease, err := k.client.Request(ctx, byBroadcast)
		for err == nil && k.adopt(lease.ACK) {
			leased()
			lease, err = k.renew(ctx, lease)
		}
		if k.current != (abi.IPConfig{}) && ctx.Err() == nil {
			k.drop()
		}
		sleep(ctx, failurePause)
	}
	return ctx.Err()
}

// adopt sets the machine up as a server says, and reports whether it could.
func (k *keeper) adopt(ack *dhcpv4.DHCPv4) bool {
	config, address := configOf(ack)
	if config == k.current && address.IsValid() {
		return true
	}
	err := errors.New("it has no address, or a mask with gaps")
	if address.IsValid() {
		err = k.configure(config)
	}
	if err != nil {
		k.log.Printf("cannot use the lease of %v, with the routers %v: %v", ack.YourIPAddr, ack.Router(), err)
		return false
	}
	k.current = config
	k.log.Printf("the address is %v", address)
	return true
}

func (k *keeper) drop() {
	k.current = abi.IPConfig{}
	if err := k.configure(k.current); err != nil {
		k.log.Printf("cannot give up the address: %v", err)
		return
	}
	k.log.Print("the lease has ended, so the machine has no address")
}

// renew waits until that is due, and then tries until the server refuses or the lease runs out.
func (k *keeper) renew(ctx context.Context, lease *nclient4.Lease) (*nclient4.Lease, error) {
	life := max(lease.ACK.IPAddressLeaseTime(usualLease), shortestLease)
	end := lease.CreationTime.Add(life)
	ctx, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	wait := lease.ACK.IPAddressRenewalTime(0)
	if wait < shortestLease/2 || wait >= life {
		wait = life / 2
	}
	for sleep(ctx, wait); ctx.Err() == nil; sleep(ctx, max(time.Until(end)/2, failurePause)) {
		renewed, err := k.client.Renew(ctx, lease)
		if _, refused := errors.AsType[*nclient4.ErrNak](err); err == nil || refused {
			return renewed, err
		}
	}
	return nil, fmt.Errorf("renewing: %w", ctx.Err())
}

// configOf reads an answer. The prefix is invalid if that makes no sense.
func configOf(ack *dhcpv4.DHCPv4) (c abi.IPConfig, address netip.Prefix) {
	mask := ack.SubnetMask()
	if mask == nil {
		mask = ack.YourIPAddr.DefaultMask()
	}
	ip, _ := netip.AddrFromSlice(ack.YourIPAddr.To4())
	bits, size := mask.Size()
	if !ip.IsValid() || ip.IsUnspecified() || size == 0 {
		return c, netip.Prefix{}
	}
	c.Address = abi.Prefix{IP: ip.As16(), Bits: uint8(bits)}
	if routers := ack.Router(); len(routers) > 0 && !routers[0].IsUnspecified() {
		c.Gateway = abi.IP(routers[0].To16())
	}
	servers := ack.DNS()
	for i := range min(len(servers), len(c.NameServers)) {
		c.NameServers[i] = abi.IP(servers[i].To16())
	}
	return c, netip.PrefixFrom(ip, bits)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
