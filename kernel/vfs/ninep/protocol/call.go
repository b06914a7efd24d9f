//go:build linux

// Package protocol is the client's side of 9P2000.L, the dialect of Plan 9's file protocol that
// QEMU serves. It turns arguments into messages and replies into results, and does nothing else:
// memory and waiting are a Transport's business.
//
// The client names a file by a Fid, a number of its own choosing. To read /a is to say:
//
//	Attach(1)          1 is now the root
//	Walk(1, 2, "a")    2 is now /a
//	Open(2, O_RDONLY)  2 is now an open file
//	Read(2, 0, p)
//	Clunk(2)           2 is free again
//
// No reply is trusted. One that is cut short, or is not the answer to its request, is EIO.
package protocol

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// A Transport carries calls to a server, for any number of tasks at once.
type Transport interface {
	// NewCall returns a zeroed Call, or nil if memory has run out.
	NewCall() *Call
	FreeCall(*Call)
	// Exchange gives a call a tag, sends it, and waits for the reply. It returns the reply's length.
	Exchange(*Call) (received int, err unix.Errno)
	// Post is Exchange without the wait. It frees the call when the reply has come.
	Post(*Call)
}

// A Call is one request and its reply. Each is in pieces, so that a file's data need not be copied
// next to its header: the request is Head, Data and Tail, and the reply fills Reply and then Into.
type Call struct {
	Head, Data, Tail []byte
	Reply, Into      []byte

	headRoom  [maxHead]byte
	tailRoom  [4]byte
	replyRoom [maxReply]byte

	unread []byte // of the reply, as it is decoded
	into   int    // the bytes that it has put in Into
	err    unix.Errno
}

// A message begins with its size (4 bytes), its kind (1) and a tag (2), which the reply repeats.
const (
	kindOffset = 4
	tagOffset  = 5
	headerSize = 7

	noTag = 0xffff

	// MaxName is the most bytes in one name of a path.
	MaxName = 255

	maxHead  = headerSize + 2*(4+2+MaxName) // a rename has two directories and two names
	maxReply = 160                          // is GetAttr's
	// errorSize is that of an error's reply, and also of what comes before the data in Read's.
	errorSize = headerSize + 4
)

// A kind says what a message is. A reply's is one more than its request's.
type kind uint8

const (
	errorReply kind = 7

	statFS   kind = 8
	open     kind = 12
	create   kind = 14
	symlink  kind = 16
	mknod    kind = 18
	readLink kind = 22
	getAttr  kind = 24
	setAttr  kind = 26
	readDir  kind = 40
	fsync    kind = 50
	link     kind = 70
	mkdir    kind = 72
	renameAt kind = 74
	unlinkAt kind = 76
	version  kind = 100
	attach   kind = 104
	walk     kind = 110
	read     kind = 116
	write    kind = 118
	clunk    kind = 120
)

// SetTag gives c a tag, which no other call that is under way may have.
func (c *Call) SetTag(tag uint16) {
	if kind(c.Head[kindOffset]) == version {
		tag = noTag
	}
	binary.LittleEndian.PutUint16(c.Head[tagOffset:], tag)
}

// encode makes c a request, whose fields are put by a function.
func (c *Call) encode(k kind, put func(*Call)) unix.Errno {
	c.Head, c.Reply = c.headRoom[:headerSize], c.replyRoom[:]
	put(c)
	binary.LittleEndian.PutUint32(c.Head, uint32(len(c.Head)+len(c.Data)+len(c.Tail)))
	c.Head[kindOffset] = byte(k)
	return c.err
}

// extend adds n bytes to Head, and returns them.
func (c *Call) extend(n int) []byte {
	c.Head = c.Head[:len(c.Head)+n]
	return c.Head[len(c.Head)-n:]
}

func (c *Call) put16(v uint16) { binary.LittleEndian.PutUint16(c.extend(2), v) }
func (c *Call) put32(v uint32) { binary.LittleEndian.PutUint32(c.extend(4), v) }
func (c *Call) put64(v uint64) { binary.LittleEndian.PutUint64(c.extend(8), v) }
func (c *Call) putFid(f Fid)   { c.put32(uint32(f)) }

func (c *Call) putName(s string) {
	if len(s) > MaxName {
		c.err = unix.ENAMETOOLONG
		return
	}
	c.put16(uint16(len(s)))
	copy(c.extend(len(s)), s)
}

func (c *Call) putTime(t unix.Timespec) {
	c.put64(uint64(t.Sec))
	c.put64(uint64(t.Nsec))
}

// receiveInto has all but the first errorSize bytes of the reply go to p.
func (c *Call) receiveInto(p []byte) { c.Reply, c.Into = c.replyRoom[:errorSize], p }

// decode checks the header of a reply of some length, and then has a function take its fields.
func (c *Call) decode(received int, take func(*Call)) unix.Errno {
	if received < headerSize || received > len(c.Reply)+len(c.Into) {
		return unix.EIO
	}
	c.unread = c.Reply[:min(received, len(c.Reply))]
	c.into = received - len(c.unread)
	size, k, tag := c.take32(), kind(c.take(1)[0]), c.take16()
	switch {
	case int(size) != received || tag != binary.LittleEndian.Uint16(c.Head[tagOffset:]):
		return unix.EIO
	case k == errorReply:
		return errnoOf(c.take32())
	case k != kind(c.Head[kindOffset])+1:
		return unix.EIO
	}
	take(c)
	return c.err
}

// errnoOf returns the error for a code. 9P2000.L uses Linux's numbers, which are the same on both ports.
func errnoOf(code uint32) unix.Errno {
	if code == 0 || code > uint32(unix.EHWPOISON) {
		return unix.EIO
	}
	return unix.Errno(code)
}

// require fails the call unless something is true of its reply.
func (c *Call) require(ok bool) {
	if !ok {
		c.err = unix.EIO
	}
}

// noField is what is taken from a reply that has run out.
var noField [8]byte

// take returns the next n bytes of the reply, up to 8.
func (c *Call) take(n int) (field []byte) {
	if n > len(c.unread) {
		c.unread, c.err = nil, unix.EIO
		return noField[:n]
	}
	field, c.unread = c.unread[:n], c.unread[n:]
	return field
}

func (c *Call) take16() uint16 { return binary.LittleEndian.Uint16(c.take(2)) }
func (c *Call) take32() uint32 { return binary.LittleEndian.Uint32(c.take(4)) }
func (c *Call) take64() uint64 { return binary.LittleEndian.Uint64(c.take(8)) }

func (c *Call) takeQID() QID {
	kind := QIDType(c.take(1)[0])
	c.take32() // the version
	return QID{Type: kind, ID: c.take64()}
}

func (c *Call) takeTime() unix.Timespec {
	return unix.Timespec{Sec: int64(c.take64()), Nsec: int64(c.take64())}
}
