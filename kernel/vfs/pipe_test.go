//go:build linux

package vfs

import (
	"bytes"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/ring"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// program stands for a program's memory. Unlike a stack, it does not move.
var program [3 * pipeChunk]byte

func userBuffer(size int) vm.Buffer {
	return vm.Buffer{Address: uintptr(unsafe.Pointer(&program)), Len: uintptr(size)}
}

var badBuffer = vm.Buffer{Address: arch.UserTop, Len: 8}

func newPipeBuffer(size int) *pipeBuffer {
	return &pipeBuffer{readers: 1, writers: 1, data: ring.Over(make([]byte, size))}
}

func TestPipeKeepsBytesInOrderAndSmallWritesWhole(t *testing.T) {
	const size = 3*pipeChunk + 100 // so that it soon fills, and wraps at odd places
	lengths := rapid.OneOf(rapid.IntRange(1, len(program)), rapid.SampledFrom([]int{1, pipeChunk - 1, pipeChunk, pipeChunk + 1}))
	rapid.Check(t, func(t *rapid.T) {
		p, next := newPipeBuffer(size), 0
		var held []byte
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				length := lengths.Draw(t, "length")
				for i := range length {
					program[i] = byte((next + i) % 251)
				}
				want, wantErr := min(length, pipeChunk), unix.Errno(0)
				if len(held)+want > size {
					want, wantErr = 0, unix.EAGAIN
				}
				if n, err := p.write(userBuffer(length)); int(n) != want || err != wantErr {
					t.Fatalf("wrote %d, errno %d; want %d, errno %d", n, err, want, wantErr)
				}
				held, next = append(held, program[:want]...), next+want
			},
			"read": func(t *rapid.T) {
				length := lengths.Draw(t, "length")
				want := min(length, pipeChunk, len(held))
				n, err := p.read(userBuffer(length))
				if !bytes.Equal(program[:n], held[:want]) || (err == unix.EAGAIN) != (want == 0) {
					t.Fatalf("read %d bytes, errno %d; want the oldest %d", n, err, want)
				}
				held = held[want:]
			},
			"use a bad pointer": func(t *rapid.T) {
				n, readErr := p.read(badBuffer)
				m, writeErr := p.write(badBuffer)
				if n+m != 0 || (readErr == unix.EFAULT) != (len(held) > 0) || (writeErr == unix.EFAULT) != (len(held)+8 <= size) {
					t.Fatalf("read %d, errno %d; wrote %d, errno %d", n, readErr, m, writeErr)
				}
			},
			"": func(t *rapid.T) {
				if p.data.Len() != len(held) {
					t.Fatalf("it holds %d bytes, want %d", p.data.Len(), len(held))
				}
				if p.readerEvents() != eventsIf(len(held) > 0, Readable) || p.writerEvents() != eventsIf(size-len(held) >= pipeChunk, Writable) {
					t.Fatalf("with %d bytes the events are %#x and %#x", len(held), p.readerEvents(), p.writerEvents())
				}
			},
		})
	})
}

func TestBrokenPipeDrainsAndThenEnds(t *testing.T) {
	p := newPipeBuffer(pipeChunk)
	p.write(userBuffer(5))
	p.readers, p.writers = 0, 0
	if _, err := p.write(userBuffer(1)); err != unix.EPIPE || p.writerEvents()&Failed == 0 {
		t.Errorf("a write gives errno %d, and the writer's events are %#x", err, p.writerEvents())
	}
	for _, want := range []struct {
		events kernel.Events
		n      uintptr
	}{{Readable | HungUp, 5}, {HungUp, 0}} {
		events := p.readerEvents()
		if n, err := p.read(userBuffer(9)); events != want.events || n != want.n || err != 0 {
			t.Errorf("the events are %#x, and a read gives %d, errno %d; want %+v", events, n, err, want)
		}
	}
}
