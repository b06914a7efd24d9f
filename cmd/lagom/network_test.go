package main

import (
	"flag"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

func TestATakenPortIsRefusedBeforeQEMUStarts(t *testing.T) {
	stream, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	defer stream.Close()
	datagrams, err := net.ListenPacket("udp4", "127.0.0.1:0")
	check(t, err)
	defer datagrams.Close()
	for _, port := range []string{stream.Addr().String() + "/tcp", datagrams.LocalAddr().String() + "/udp"} {
		for _, verb := range []string{"run", "test"} {
			invoke(t, verb, "-publish", port).refuses(1, "cannot listen on "+port+": the port is taken")
		}
	}
}

func TestTestsGetTheNetworkThatWasAskedFor(t *testing.T) {
	parse := func(words []string) (n qemu.Network) {
		var flags flag.FlagSet
		declareNetwork(&flags, &n)
		check(t, flags.Parse(words))
		return n
	}
	for _, words := range [][]string{nil, {"-net=tap:a:b"}, {"-net=user", "-publish=80", "-publish=0.0.0.0:5353:53/udp"}} {
		if want := parse(words); !reflect.DeepEqual(parse(networkWords(want)), want) {
			t.Errorf("%q is passed on as %q", words, networkWords(want))
		}
	}
}

func TestTheHostsCertificatesArePacked(t *testing.T) {
	bundle := filepath.Join(t.TempDir(), "bundle.pem")
	t.Setenv("SSL_CERT_FILE", bundle)
	if _, err := withCertificates(nil, t.Output()); err == nil {
		t.Error("a missing SSL_CERT_FILE is accepted")
	}
	check(t, os.WriteFile(bundle, []byte("the host's"), 0o666))
	const place = "/etc/ssl/certs/ca-certificates.crt"
	for want, packed := range map[string][]image.File{"the host's": nil, "the user's": {{Path: place, Data: []byte("the user's")}}} {
		files, err := withCertificates(packed, t.Output())
		if err != nil || len(files) != 1 || files[0].Path != place || string(files[0].Data) != want {
			t.Errorf("got %v, %v, want only %s", files, err, want)
		}
	}
}
