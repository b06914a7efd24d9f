package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/relay"
)

func declareNetwork(flags *flag.FlagSet, n *qemu.Network) {
	flags.Func("publish", "let the host call a `port` of the machine: "+relay.Form+", on 127.0.0.1 without ADDRESS", func(text string) error {
		p, err := relay.ParsePublication(strings.TrimSpace(text))
		n.Published = append(n.Published, p)
		return err
	})
	flags.Func("net", "give the machine a `way` out: user, through the host's own sockets, or tap:NAME (default none)",
		parseInto(&n.Uplink, qemu.ParseUplink))
}

// networkWords returns the flags that declareNetwork reads as n.
func networkWords(n qemu.Network) (words []string) {
	if n.Uplink.Exists() {
		words = append(words, "-net="+n.Uplink.String())
	}
	for _, p := range n.Published {
		words = append(words, "-publish="+p.String())
	}
	return words
}

// takePorts listens on those that m publishes. It comes before the build, so that one that is taken is refused at once.
func takePorts(m qemu.Machine) (*relay.Relay, error) {
	setsAddress := func(word string) bool { return strings.HasPrefix(strings.ToLower(word), "ip=") }
	if len(m.Network.Published) > 0 && slices.ContainsFunc(m.BootLine, setsAddress) {
		return nil, usagef("-publish gives the machine the address %v, so -append cannot have ip=", relay.Guest.Addr())
	}
	r, err := relay.Listen(m.Network.Published, os.Stderr)
	if err != nil {
		return nil, fmt.Errorf("-publish: %w", err)
	}
	return r, nil
}

// checkPrintable refuses a network that the command of -n would not give.
func checkPrintable(n qemu.Network) error {
	if n.Restricted() && slices.ContainsFunc(n.Published, func(p relay.Publication) bool { return p.Guest.Protocol == relay.UDP }) {
		return usagef("-n: without lagom beside it, QEMU drops the answers from a port of UDP unless the machine has -net user")
	}
	return nil
}

// dhcpPath is outside binDir, where a program of the user's may have the same name.
const dhcpPath = "/sbin/dhcp"

// afterDHCP returns the command that gets the machine an address, and then becomes first.
func afterDHCP(first abi.Command) abi.Command {
	first.Args = append([]string{dhcpPath, first.Path}, first.Args...)
	first.Path = dhcpPath
	return first
}

// certificateFiles are where systems keep their bundle of authorities. A program for Linux looks at the first one first.
var certificateFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt",                // Debian, Arch
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora
	"/etc/pki/tls/certs/ca-bundle.crt",                  // older Red Hat
	"/etc/ssl/ca-bundle.pem",                            // SUSE
	"/etc/ssl/cert.pem",                                 // macOS, Alpine
}

// withCertificates adds the authorities that the host trusts, unless the user has packed a file in their place.
func withCertificates(files []image.File, warnings io.Writer) ([]image.File, error) {
	place := certificateFiles[0]
	if slices.ContainsFunc(files, func(f image.File) bool { return f.Path == place }) {
		return files, nil
	}
	source := cmp.Or(os.Getenv("SSL_CERT_FILE"), firstThatExists(certificateFiles))
	if source == "" {
		fmt.Fprintln(warnings, "lagom: the host has no bundle of CA certificates, so the machine trusts no server; name one with SSL_CERT_FILE")
		return files, nil
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return nil, fmt.Errorf("-net: reading the host's CA certificates: %w", err)
	}
	return append(files, image.File{Path: place, Mode: 0o644, Data: data}), nil
}

func firstThatExists(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
