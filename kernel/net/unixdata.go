//go:build linux

package net

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A Parcel is open files on their way through a Unix socket. It has a reference to each.
//
// Sockets in each other's parcels would never be closed. Linux looks for such circles, and here they cannot be
// made: a socket that holds parcels cannot be put in one, and one that is in a parcel cannot be sent any.
type Parcel struct {
	count int
	files [abi.MaxPassedFiles]*vfs.File
}

// maxParcels is how many may wait in one socket. It is then full.
const maxParcels = 64

// NewParcel returns an empty one, or nil.
func NewParcel(tier mem.Tier) *Parcel { return mem.New[Parcel](tier) }

// Add takes over a reference, unless p is full.
func (p *Parcel) Add(f *vfs.File) bool {
	if p.count == len(p.files) {
		return false
	}
	p.files[p.count] = f
	p.count++
	return true
}

// Files returns them. p may be nil, as it may for Free.
func (p *Parcel) Files() []*vfs.File {
	if p == nil {
		return nil
	}
	return p.files[:p.count]
}

// Free drops its references.
func (p *Parcel) Free() {
	if p != nil {
		for _, f := range p.Files() {
			f.Unref()
		}
		mem.Delete(p)
	}
}

func unixEndOf(f *vfs.File) *unixEnd {
	if s := SocketOf(f); s != nil {
		return s.local
	}
	return nil
}

// mayTake reports whether e can be sent a parcel without the risk of a circle.
func (e *unixEnd) mayTake(p *Parcel) bool {
	if e.listener != nil {
		e = e.listener
	}
	for _, f := range p.Files() {
		if inside := unixEndOf(f); inside != nil && (inside == e || inside.parcels > 0) {
			return false
		}
	}
	return e.inParcel == 0
}

// count follows the arrival of a parcel in e, or its departure.
func (e *unixEnd) count(p *Parcel, change int) {
	e.parcels += change
	if e.listener != nil {
		e.listener.parcels += change
	}
	for _, f := range p.Files() {
		if inside := unixEndOf(f); inside != nil {
			inside.inParcel += change
		}
	}
}

// detach takes the parcel from a Buffer of e's, if it has one.
func (e *unixEnd) detach(b *packet.Buffer) *Parcel {
	p := (*Parcel)(b.Attachment)
	if p != nil {
		b.Attachment = nil
		e.count(p, -1)
	}
	return p
}

// room returns how many more bytes e takes from a sender that would have it hold so many.
func (e *unixEnd) room(limit int32) int {
	if e.parcels >= maxParcels {
		return 0
	}
	return max(pool.Allowance(int(limit))-e.data.Len()-e.messages.Memory(), 0)
}

// destination returns where a message is to go. The lock is held.
func (e *unixEnd) destination(m *Message) (to *unixEnd, err unix.Errno) {
	switch to = e.peer; {
	case m.Peer.Family != 0 && e.kind.IsStream():
		return nil, unix.EISCONN
	case e.writeEnded:
		return nil, unix.EPIPE
	case m.Peer.Family != 0 && !e.connects():
		to, err = e.target(&m.Peer)
	case to == nil:
		return nil, unix.ENOTCONN
	case to.socket == nil:
		e.setPeer(nil)
		return nil, unix.ECONNREFUSED
	}
	switch {
	case err != 0:
		return nil, err
	case to.readEnded:
		return nil, unix.EPIPE
	case m.Files != nil && !to.mayTake(m.Files):
		return nil, unix.ETOOMANYREFS
	}
	return to, 0
}

// send sends a datagram, or one piece of a stream.
func (e *unixEnd) send(m *Message) (uintptr, unix.Errno) {
	if e.kind.Family == unix.AF_NETLINK {
		return e.askNetlink(m)
	}
	n, limit := m.Data.Len, e.socket.values[sendBuffer]
	unixLock.Lock()
	to, err := e.destination(m)
	switch {
	case err != 0:
	case !e.kind.IsStream() && n > uintptr(limit):
		err = unix.EMSGSIZE
	case to.room(limit) == 0:
		e.blockOn(to)
		err = unix.EAGAIN
	case e.kind.IsStream():
		n = min(n, uintptr(to.room(limit)), inet.MaxBurst)
	}
	unixLock.Unlock()
	if err != 0 || n == 0 && e.kind.IsStream() {
		return 0, err
	}

	b, err := m.gather(int(flagIf(!e.kind.IsStream(), nameSize)), int(n))
	if err != 0 {
		return 0, err
	}
	unixLock.Lock()
	if to, err = e.destination(m); err == 0 {
		if m.Files != nil {
			to.count(m.Files, +1)
			b.Attachment, m.Files = unsafe.Pointer(m.Files), nil
		}
		to.deliver(b, &e.name)
	}
	unixLock.Unlock()
	if err != 0 {
		pool.Free(b)
		return 0, err
	}
	return n, 0
}

const nameSize = unsafe.Sizeof(UnixName{})

func (e *unixEnd) deliver(b *packet.Buffer, from *UnixName) {
	if e.kind.IsStream() {
		e.data.Adopt(&pool, b)
	} else {
		copy(b.Prepend(int(nameSize)), vm.BytesOf(from))
		e.messages.Push(b)
	}
	e.publish(vfs.Readable)
}

// unread returns the first Buffer of what has arrived, and as much as one call may receive. That stops before a parcel.
func (e *unixEnd) unread() (first *packet.Buffer, data packet.Span) {
	if !e.kind.IsStream() {
		return e.messages.First(), e.messages.First().All()
	}
	first, data = e.data.First(), e.data.All()
	if e.parcels > 0 && first != nil {
		n := len(first.Bytes())
		for b := first.Next(); b != nil && b.Attachment == nil; b = b.Next() {
			n += len(b.Bytes())
		}
		data = data.First(n)
	}
	return first, data
}

func (e *unixEnd) receive(m *Message) (n uintptr, err unix.Errno) {
	unixLock.Lock()
	first, data := e.unread()
	switch {
	case first != nil:
	case e.err != 0:
		err, e.err = e.err, 0
		e.publish(0)
	case e.connects() && e.peer == nil:
		err = unix.ENOTCONN
	case !e.readEnded:
		err = unix.EAGAIN
	}
	unixLock.Unlock()
	if first == nil {
		return 0, err
	}

	var taken int
	if e.kind.IsStream() {
		taken, err = m.scatter(data)
		n = uintptr(taken)
	} else {
		data.Read(vm.BytesOf(&m.Peer.Name))
		m.Peer.Family = int16(flagIf(m.Peer.Name.Len > 0 || e.kind.Family == unix.AF_NETLINK, int32(e.kind.Family)))
		n, err = m.scatterDatagram(data)
	}
	if m.Flags&unix.MSG_PEEK == 0 && (taken > 0 || !e.kind.IsStream()) {
		m.Files = e.consume(first, taken)
	}
	return n, err
}

// consume drops a message, or so many bytes of a stream, and returns any parcel that came with them.
func (e *unixEnd) consume(first *packet.Buffer, n int) (p *Parcel) {
	var roomy bool
	e.change(func() {
		p = e.detach(first)
		e.data.Drop(&pool, n)
		pool.Free(e.messages.Pop())
		if sender := e.blocked.First(); sender != nil {
			roomy = 2*e.room(sender.socket.values[sendBuffer]) >= e.data.Len()+e.messages.Memory()
		}
	})
	if roomy {
		e.unblockAll()
	}
	return p
}

func (e *unixEnd) discardAll() {
	for {
		unixLock.Lock()
		first, _ := e.unread()
		unixLock.Unlock()
		if first == nil {
			return
		}
		e.consume(first, int(flagIf(e.kind.IsStream(), int32(len(first.Bytes()))))).Free()
	}
}

func (e *unixEnd) held() (unread, unsent int) {
	unixLock.Lock()
	defer unixLock.Unlock()
	if e.peer != nil {
		unsent = e.peer.data.Len()
	}
	return max(e.data.Len(), e.messages.First().All().Len-int(nameSize)), unsent
}
