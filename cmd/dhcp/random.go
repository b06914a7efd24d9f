//go:build linux

package main

import (
	"context"
	"math/rand/v2"
)

// runtimeRandom numbers the transactions. The library would ask for getrandom, which fails on a
// machine without a source of entropy, such as one with libvirt's default x86-64 CPU. The
// runtime's generator always works, and a number that is broadcast need not be a secret.
type runtimeRandom struct{}

func (runtimeRandom) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(rand.Uint32())
	}
	return len(p), nil
}

func (r runtimeRandom) ReadContext(_ context.Context, p []byte) (int, error) { return r.Read(p) }
