package qemu

import (
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu/relay"
)

func TestCommandGivesOnlyTheNetworkThatWasAskedFor(t *testing.T) {
	web, err := relay.ParsePublication("8080:80")
	if err != nil {
		t.Fatal(err)
	}
	const forward = ",hostfwd=tcp:127.0.0.1:8080-10.0.2.15:80 "
	for _, test := range []struct {
		network Network
		want    string
	}{
		{Network{Published: []relay.Publication{web}}, "ip=10.0.2.15/24,10.0.2.2 net=inbound -netdev user,id=lagom-net,restrict=on,ipv6=off" + forward},
		{Network{Uplink{User: true}, []relay.Publication{web}}, "ip=10.0.2.15/24,10.0.2.2,10.0.2.3 -netdev user,id=lagom-net" + forward},
		{Network{Uplink: Uplink{Tap: "a,script=x"}}, "ip=dhcp -netdev tap,id=lagom-net,script=no,downscript=no,ifname=a,,script=x "},
	} {
		if got := strings.Join(Machine{Arch: image.AMD64, Network: test.network}.Command(), " "); !strings.Contains(got, test.want) {
			t.Errorf("%s\nlacks %s", got, test.want)
		}
	}
}

func TestTheLastAddressOnTheBootLineDecidesOnDHCP(t *testing.T) {
	tap := Network{Uplink: Uplink{Tap: "tap0"}}
	for _, test := range []struct {
		machine Machine
		want    bool
	}{
		{Machine{}, false},
		{Machine{Network: tap}, true},
		{Machine{Network: tap, BootLine: []string{"ip=192.0.2.2/24"}}, false},
		{Machine{BootLine: []string{"ip=192.0.2.2/24", "IP=DHCP", "idle=poll"}}, true},
	} {
		if test.machine.WantsDHCP() != test.want {
			t.Errorf("%+v: want %v", test.machine, test.want)
		}
	}
}
