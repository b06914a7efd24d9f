package virtio

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A Ring is the driver's side of a split virtqueue (2.7). It touches only memory.
//
// Three arrays of equal length are shared with the device:
//
//	descriptors  each names a buffer, and the next descriptor of its chain
//	available    the driver appends the head of each chain that it lends
//	used         the device appends it when done, with how many bytes it wrote
//
// Chains may come back in any order. The device could write anything in those arrays, so the
// Ring never reads back what it put there, and keeps its own record of each chain. A used entry
// that disagrees with that record breaks the Ring for good: see Err.
//
// Its driver's lock guards a Ring.
type Ring struct {
	descriptors   []descriptor
	available     []uint16
	used          []usedEntry
	availableHead *atomic.Uint32 // flags, and above them how many chains were ever appended
	usedHead      *atomic.Uint32 // the same, written by the device

	slots     []slot // one for each descriptor
	firstFree uint16
	free      int
	flags     uint16 // of availableHead
	// Counts of chains, which wrap round: appended, seen by the last needsKick, and taken back.
	added, kicked, taken uint16
	err                  error
}

type descriptor struct {
	address     arch.Phys
	length      uint32
	flags, next uint16
}

type usedEntry struct{ head, written uint32 }

// The flags of a descriptor, of the available array and of the used one.
const (
	hasNext      = 1 << 0
	deviceWrites = 1 << 1

	noInterrupt = 1 << 0
	noKick      = 1 << 0

	countShift = 16
)

// A slot is the private record of a descriptor.
type slot struct {
	next uint16 // in its chain, or in the free list

	// These are zero unless it heads a chain that the device has.
	length   uint16 // of the chain, in descriptors
	token    Token
	writable uint64 // bytes
}

// A Token is the driver's name for a chain, such as an index into its table of requests.
type Token uint32

// A Buffer is memory that is lent to a device. ToDevice and FromDevice make them.
type Buffer struct {
	address  arch.Phys
	length   uint32
	writable bool
}

// Used is a chain that the device has given back.
type Used struct {
	Token   Token
	Written int // bytes, from the start of its first FromDevice buffer. It is never more than they hold
}

var (
	errUsedCount  = errors.New("the virtio device gave back more buffers than it was lent")
	errUsedHead   = errors.New("the virtio device gave back a buffer that it was not lent")
	errUsedLength = errors.New("the virtio device claims to have written more than its buffer holds")
)

// A ringLayout says where the shared arrays of a Ring are.
type ringLayout struct {
	size                         uint16
	descriptors, available, used arch.Phys
}

// sharedOffsets returns where the second and third arrays lie in a Ring's shared memory, and
// how large that is. Each has a head before it and a field after it that is not used here.
// What the device writes begins on a cache line of its own.
func sharedOffsets(size int) (available, used, end int) {
	const head, tail, cacheLine = 4, 2, 64
	available = size * int(unsafe.Sizeof(descriptor{}))
	used = (available + head + 2*size + tail + cacheLine - 1) &^ (cacheLine - 1)
	return available, used, used + head + size*int(unsafe.Sizeof(usedEntry{})) + tail
}

// init makes r a Ring with a descriptor for each of the slots, whose number is a power
// of two. They and the shared memory, which the device finds at an address, are zeroed.
func (r *Ring) init(slots []slot, shared []byte, address arch.Phys) ringLayout {
	size := len(slots)
	available, used, _ := sharedOffsets(size)
	at := func(offset int) unsafe.Pointer { return unsafe.Pointer(&shared[offset]) }
	*r = Ring{slots: slots, free: size}
	r.descriptors = unsafe.Slice((*descriptor)(at(0)), size)
	r.availableHead, r.available = (*atomic.Uint32)(at(available)), unsafe.Slice((*uint16)(at(available+4)), size)
	r.usedHead, r.used = (*atomic.Uint32)(at(used)), unsafe.Slice((*usedEntry)(at(used+4)), size)
	for i := range slots {
		slots[i].next = uint16(i + 1)
	}
	return ringLayout{uint16(size), address, address + arch.Phys(available), address + arch.Phys(used)}
}

// Size returns how many buffers r can lend at once.
func (r *Ring) Size() int { return len(r.slots) }

// Room returns how many more it can lend now.
func (r *Ring) Room() int { return r.free }

// Err returns how the device broke the protocol, if it has. Add and Take then fail for
// ever, and the buffers that were lent are not safe to reuse before Device.Reset.
func (r *Ring) Err() error { return r.err }

// Add lends the device a chain of buffers: first those that it reads, and then those that it
// writes. Empty ones are left out, and one at least must not be. Add reports false if there is
// no Room for them all, or r is broken. The device may not notice the chain before a Kick.
func (r *Ring) Add(token Token, buffers ...Buffer) bool {
	record := slot{token: token}
	for _, b := range buffers {
		switch {
		case b.length == 0:
			continue
		case b.writable:
			record.writable += uint64(b.length)
		case record.writable > 0:
			panic("virtio: a buffer to the device follows one from it")
		}
		record.length++
	}
	if record.length == 0 {
		panic("virtio: a chain is empty")
	}
	if int(record.length) > r.free || r.err != nil {
		return false
	}

	// A chain is the front of the free list, so its slots are linked already.
	head, left := r.firstFree, record.length
	for _, b := range buffers {
		if b.length == 0 {
			continue
		}
		left--
		d := descriptor{address: b.address, length: b.length}
		next := r.slots[r.firstFree].next
		if left > 0 {
			d.flags, d.next = hasNext, next
		}
		if b.writable {
			d.flags |= deviceWrites
		}
		r.descriptors[r.firstFree], r.firstFree = d, next
	}
	record.next = r.slots[head].next
	r.slots[head] = record
	r.free -= int(record.length)

	r.available[r.position(r.added)] = head
	r.added++
	r.publish()
	return true
}

// position returns where the entry with that number lies in the available or the used array.
func (r *Ring) position(number uint16) int { return int(number) & (len(r.slots) - 1) }

// publish is a release: a device that sees the count sees the chains too.
func (r *Ring) publish() { r.availableHead.Store(uint32(r.added)<<countShift | uint32(r.flags)) }

// needsKick reports whether the device must be told of the chains added since the last call.
// One that is busy with the ring anyway asks not to be.
func (r *Ring) needsKick() bool {
	if r.kicked == r.added {
		return false
	}
	r.kicked = r.added
	arch.Fence() // the device clears its flag and then reads the count, so one side sees the other
	return r.usedHead.Load()&noKick == 0
}

// Take returns the next chain that the device has finished with, if there is one.
func (r *Ring) Take() (used Used, ok bool) {
	waiting := uint16(r.usedHead.Load()>>countShift) - r.taken
	if waiting == 0 || r.err != nil {
		return Used{}, false
	}
	// The loads are atomic so that what is checked is what is used.
	entry := &r.used[r.position(r.taken)]
	head, written := atomic.LoadUint32(&entry.head), atomic.LoadUint32(&entry.written)
	switch {
	case waiting > r.added-r.taken:
		r.err = errUsedCount
	case head >= uint32(len(r.slots)) || r.slots[head].length == 0:
		r.err = errUsedHead
	case uint64(written) > r.slots[head].writable:
		r.err = errUsedLength
	default:
		r.taken++
		return Used{r.release(uint16(head)), int(written)}, true
	}
	return Used{}, false
}

// Waiting returns how many chains have been taken, which wraps round, and how many more the device claims to have
// finished with. It changes nothing, so a handler may call it without the lock, on the only CPU that calls Take.
func (r *Ring) Waiting() (taken, more uint16) {
	return r.taken, uint16(r.usedHead.Load()>>countShift) - r.taken
}

// release puts a chain at the front of the free list, and returns its token.
func (r *Ring) release(head uint16) Token {
	record, last := r.slots[head], head
	for range record.length - 1 {
		last = r.slots[last].next
	}
	r.slots[head] = slot{next: record.next}
	r.slots[last].next, r.firstFree = r.firstFree, head
	r.free += int(record.length)
	return record.token
}

// SetInterrupts says whether the device is to interrupt when it gives back a chain, as it does
// at first. A chain that came back while they were off never causes one. So a driver that turns
// them on must Take once more before it waits.
func (r *Ring) SetInterrupts(on bool) {
	r.flags = noInterrupt
	if on {
		r.flags = 0
	}
	r.publish()
	arch.Fence() // before that Take
}
