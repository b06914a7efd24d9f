//go:build linux

package protocol

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// replyTo returns a reply with a sound header.
func replyTo(request []byte, fields string) []byte {
	reply := binary.LittleEndian.AppendUint32(nil, uint32(headerSize+len(fields)))
	return slices.Concat(reply, []byte{request[kindOffset] + 1}, request[tagOffset:headerSize], []byte(fields))
}

// answering returns a client whose every request gets the same fields, in a reply that spoil may then change.
func answering(fields string, spoil func(reply []byte) []byte) *Client {
	return &Client{maxData: minData, transport: server(func(request []byte) []byte { return spoil(replyTo(request, fields)) })}
}

func intact(reply []byte) []byte { return reply }

func withByte(offset int, value byte) func([]byte) []byte {
	return func(reply []byte) []byte {
		reply[offset] = value
		return reply
	}
}

func TestBadRepliesAreRefused(t *testing.T) {
	read := func(c *Client) unix.Errno { return errorOf(c.Read(1, 0, make([]byte, 4))) }
	write := func(c *Client) unix.Errno { return errorOf(c.Write(1, 0, make([]byte, 4))) }
	walk := func(c *Client) unix.Errno { return errorOf(c.Walk(1, 2, "a")) }
	start := func(c *Client) unix.Errno { return c.Start(c.transport) }
	const twoBytes = "\x02\x00\x00\x00ab"
	isError := withByte(kindOffset, byte(errorReply))
	for _, test := range []struct {
		name   string
		call   func(*Client) unix.Errno
		fields string
		spoil  func([]byte) []byte
		want   unix.Errno
	}{
		{"a sound one", read, twoBytes, intact, 0},
		{"another's tag", read, twoBytes, withByte(tagOffset, 9), unix.EIO},
		{"another kind", read, twoBytes, withByte(kindOffset, byte(clunk)+1), unix.EIO},
		{"a wrong size", read, twoBytes, withByte(0, 99), unix.EIO},
		{"half a header", read, twoBytes, func(b []byte) []byte { return b[:4] }, unix.EIO},
		{"a count beyond its data", read, "\x03\x00\x00\x00ab", intact, unix.EIO},
		{"more data than was asked for", read, "\x05\x00\x00\x00abcde", intact, unix.EIO},
		{"an error", read, "\x1c\x00\x00\x00", isError, unix.ENOSPC},
		{"an error of 0", read, "\x00\x00\x00\x00", isError, unix.EIO},
		{"an error that Linux lacks", read, "\x00\x02\x00\x00", isError, unix.EIO},
		{"a write of nothing", write, "\x00\x00\x00\x00", intact, unix.EIO},
		{"a write of too much", write, "\x05\x00\x00\x00", intact, unix.EIO},
		{"a walk that stops short", walk, "\x00\x00", intact, unix.EIO},
		{"half a QID", walk, "\x01\x00\x80", intact, unix.EIO},
		{"another dialect", start, "\x00\x00\x01\x00\x08\x009P2000.u", intact, unix.EPROTONOSUPPORT},
		{"messages too small for a page", start, "\x00\x10\x00\x00\x08\x009P2000.L", intact, unix.EPROTONOSUPPORT},
	} {
		if got := test.call(answering(test.fields, test.spoil)); got != test.want {
			t.Errorf("%s gives errno %d, want %d", test.name, got, test.want)
		}
	}
}

func TestShortWritesAreContinued(t *testing.T) {
	var stored []byte
	c := &Client{maxData: minData, transport: server(func(request []byte) []byte {
		const offset, data = headerSize + 4, headerSize + 16
		if len(stored) == 3 {
			return withByte(kindOffset, byte(errorReply))(replyTo(request, "\x1c\x00\x00\x00"))
		}
		stored = append(stored[:request[offset]], request[data])
		return replyTo(request, "\x01\x00\x00\x00")
	})}
	if n, err := c.Write(1, 0, []byte("abcd")); n != 3 || err != unix.ENOSPC || string(stored) != "abc" {
		t.Errorf("the server has %q, and Write says %d, %v", stored, n, err)
	}
}

// FuzzReply gives one reply to each request that has results. None may panic, or claim more than its room.
func FuzzReply(f *testing.F) {
	entry := strings.Repeat("\x01", entryNameLength) + "\x02\x00"
	for _, fields := range []string{
		"\x02\x00ab", "\x02\x00\x00\x00ab", "\x1a\x00\x00\x00" + entry + "ab", "\x1a\x00\x00\x00" + entry + "a/",
		"\x00\x00\x01\x00\x08\x009P2000.L", "\x01\x00" + strings.Repeat("\x01", maxReply-headerSize-2),
	} {
		f.Add(fields, []byte{})
	}
	f.Add("\x02\x00\x00\x00", []byte{0, 0, 0, 0, byte(read+1) ^ byte(errorReply)})
	f.Fuzz(func(t *testing.T, fields string, flips []byte) {
		c := answering(fields, func(reply []byte) []byte {
			for i := range min(len(flips), headerSize) {
				reply[i] ^= flips[i]
			}
			return reply
		})
		room := make([]byte, 64)
		within := func(n int, err unix.Errno) {
			if n < 0 || n > len(room) || err > unix.EHWPOISON {
				t.Errorf("got %d bytes of %d, and errno %d", n, len(room), err)
			}
		}
		within(c.Read(1, 0, room))
		within(c.Write(1, 0, room))
		within(c.ReadLink(1, room))
		within(0, errorOf(c.Attach(1)))
		within(0, errorOf(c.Walk(1, 2, "a")))
		within(0, errorOf(c.Open(1, 0)))
		within(0, errorOf(c.StatFS(1)))
		if a, err := c.GetAttr(1); err == 0 && a.Size < 0 {
			t.Errorf("a file has %d bytes", a.Size)
		}
		for entries, err := c.ReadDir(1, 0, room); err == 0; {
			var e Entry
			if e, entries, err = entries.Cut(); err == 0 && (e.Name == "" || strings.ContainsAny(e.Name, "/\x00")) {
				t.Errorf("an entry is named %q", e.Name)
			}
		}
		if c.Start(c.transport) == 0 && (c.MaxData() < minData || c.MaxData() > MaxData) {
			t.Errorf("a message may hold %d bytes", c.MaxData())
		}
	})
}
