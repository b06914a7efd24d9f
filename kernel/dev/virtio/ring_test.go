package virtio

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
)

// A peer is the device's side of a Ring. It knows only the layout that it was told, and
// reads the bytes there as section 2.7 describes them.
type peer struct {
	memory        []byte // at sharedAt
	layout        ringLayout
	seen, givenUp uint16
}

const sharedAt arch.Phys = 0x7000

func newRing(size int) (*Ring, *peer) {
	_, _, end := sharedOffsets(size)
	aligned := make([]uint64, (end+7)/8)
	d := &peer{memory: unsafe.Slice((*byte)(unsafe.Pointer(&aligned[0])), end)}
	r := new(Ring)
	d.layout = r.init(make([]slot, size), d.memory, sharedAt)
	return r, d
}

var le = binary.LittleEndian

func (d *peer) at(array arch.Phys, offset int) []byte { return d.memory[int(array-sharedAt)+offset:] }

// A chain is one that the device has been lent.
type chain struct {
	head    uint16
	buffers []Buffer
}

// next returns the oldest chain that d has not seen.
func (d *peer) next() (c chain, ok bool) {
	if le.Uint16(d.at(d.layout.available, 2)) == d.seen {
		return c, false
	}
	c.head = le.Uint16(d.at(d.layout.available, 4+2*int(d.seen%d.layout.size)))
	d.seen++
	for index, more := c.head, true; more; {
		entry := d.at(d.layout.descriptors, 16*int(index))
		flags := le.Uint16(entry[12:])
		c.buffers = append(c.buffers, Buffer{arch.Phys(le.Uint64(entry)), le.Uint32(entry[8:]), flags&2 != 0})
		index, more = le.Uint16(entry[14:]), flags&1 != 0
	}
	return c, true
}

func (d *peer) giveBack(head, written uint32) {
	entry := d.at(d.layout.used, 4+8*int(d.givenUp%d.layout.size))
	le.PutUint32(entry, head)
	le.PutUint32(entry[4:], written)
	d.givenUp++
	le.PutUint16(d.at(d.layout.used, 2), d.givenUp)
}

func toDevice(length uint32) Buffer   { return Buffer{0x1_0000_0000, length, false} }
func fromDevice(length uint32) Buffer { return Buffer{0x2_0000_0000, length, true} }

// There are enough chains for the 16-bit counts to wrap round.
func TestChainsComeBackInAnyOrder(t *testing.T) {
	type loan struct {
		chain
		token Token
	}
	for _, size := range []int{1, 2, 8, 64} {
		r, d := newRing(size)
		random := rand.New(rand.NewPCG(1, uint64(size)))
		var lent []loan
		room := size
		for token := Token(0); token < 70_000; {
			buffers := make([]Buffer, 1+random.IntN(4))
			for i := range buffers {
				buffers[i] = Buffer{arch.Phys(random.Uint64()), 1 + random.Uint32N(100), i >= len(buffers)/2}
			}
			added := r.Add(token, buffers...)
			c, seen := d.next()
			if fits := len(buffers) <= room; added != fits || seen != fits || fits && !slices.Equal(c.buffers, buffers) {
				t.Fatalf("size %d, room %d: Add(%v) is %t, and the device sees %v", size, room, buffers, added, c.buffers)
			}
			if added {
				lent, room = append(lent, loan{c, token}), room-len(buffers)
				token++
			}
			for len(lent) > 0 && random.IntN(5) < 2 {
				i := random.IntN(len(lent))
				l := lent[i]
				lent, room = slices.Delete(lent, i, i+1), room+len(l.buffers)
				written := l.buffers[len(l.buffers)-1].length
				d.giveBack(uint32(l.head), written)
				if got, ok := r.Take(); !ok || got != (Used{l.token, int(written)}) {
					t.Fatalf("size %d: took %+v, %t, %v; want token %d with %d bytes", size, got, ok, r.Err(), l.token, written)
				}
			}
			if _, ok := r.Take(); ok || r.Room() != room {
				t.Fatalf("size %d: took one too many (%t), or the room is %d and not %d", size, ok, r.Room(), room)
			}
			heads := map[uint16]bool{}
			for _, l := range lent {
				heads[l.head] = true
			}
			if len(heads) != len(lent) {
				t.Fatalf("size %d: two chains have one head: %v", size, lent)
			}
		}
	}
}

func TestEmptyBuffersAreLeftOut(t *testing.T) {
	r, d := newRing(2)
	r.Add(0, toDevice(0), toDevice(3), fromDevice(4), fromDevice(0))
	if c, _ := d.next(); !slices.Equal(c.buffers, []Buffer{toDevice(3), fromDevice(4)}) {
		t.Errorf("the device sees %v", c.buffers)
	}
}

func TestLyingDeviceBreaksTheRing(t *testing.T) {
	// The chain at 0 has descriptors 0 and 1, and room for 10 bytes. That at 2 has room for none.
	for _, test := range []struct {
		name  string
		used  []usedEntry
		sound int // how many of them are
		want  error
	}{
		{"one byte too many", []usedEntry{{0, 11}}, 0, errUsedLength},
		{"a length that is negative in 32 bits", []usedEntry{{0, 1 << 31}}, 0, errUsedLength},
		{"writing to what it may only read", []usedEntry{{0, 10}, {2, 1}}, 1, errUsedLength},
		{"an index past the end", []usedEntry{{8, 0}}, 0, errUsedHead},
		{"an index that is right in 16 bits", []usedEntry{{1 << 16, 0}}, 0, errUsedHead},
		{"a free descriptor", []usedEntry{{5, 0}}, 0, errUsedHead},
		{"the middle of a chain", []usedEntry{{1, 0}}, 0, errUsedHead},
		{"a chain twice", []usedEntry{{0, 0}, {0, 0}}, 1, errUsedHead},
		{"more chains than it has", []usedEntry{{0, 0}, {2, 0}, {0, 0}}, 0, errUsedCount},
	} {
		t.Run(test.name, func(t *testing.T) {
			r, d := newRing(8)
			r.Add(1, toDevice(100), fromDevice(10))
			r.Add(2, toDevice(100))
			for _, entry := range test.used {
				d.giveBack(entry.head, entry.written)
			}
			taken := 0
			for _, ok := r.Take(); ok; _, ok = r.Take() {
				taken++
			}
			if taken != test.sound || r.Err() != test.want {
				t.Errorf("took %d and then %v; want %d and then %v", taken, r.Err(), test.sound, test.want)
			}
			if r.Add(3, toDevice(1)) {
				t.Error("a broken ring lends another buffer")
			}
		})
	}
}

func TestDeviceThatScribblesOnDescriptorsMisleadsNobody(t *testing.T) {
	r, d := newRing(4)
	buffers := []Buffer{toDevice(1), toDevice(2), fromDevice(3), fromDevice(4)}
	for token := range Token(3) {
		r.Add(token, buffers...)
		c, _ := d.next()
		for i := range d.layout.available - sharedAt {
			d.memory[i] = 0xff
		}
		d.giveBack(uint32(c.head), 7)
		if got, _ := r.Take(); got != (Used{token, 7}) || r.Room() != 4 || !slices.Equal(c.buffers, buffers) {
			t.Fatalf("the device saw %v; took %+v, which leaves room for %d", c.buffers, got, r.Room())
		}
	}
}

func TestEachSideCanAskForQuiet(t *testing.T) {
	r, d := newRing(4)
	for _, on := range []bool{false, true} {
		r.SetInterrupts(on)
		r.Add(0, toDevice(1))
		if flags := le.Uint16(d.at(d.layout.available, 0)); (flags == 0) != on {
			t.Errorf("after SetInterrupts(%t) the flags are %#x", on, flags)
		}
	}
	if first, second := r.needsKick(), r.needsKick(); !first || second {
		t.Errorf("new chains need a kick: %t, and then another: %t", first, second)
	}
	le.PutUint16(d.at(d.layout.used, 0), 1)
	r.Add(0, toDevice(1))
	if r.needsKick() {
		t.Error("a device that asked for no kick gets one")
	}
}

// FuzzRing lets the device write any byte of the shared memory, between the driver's calls.
func FuzzRing(f *testing.F) {
	_, used, _ := sharedOffsets(4)
	f.Add([]byte{1, 1, 0, 0, byte(used + 8), 3, 0, byte(used + 2), 1, 2, 0, 0, 1, 3, 0})
	f.Fuzz(func(t *testing.T, script []byte) {
		r, d := newRing(4)
		type loan struct{ descriptors, room int }
		lent, room := map[Token]loan{}, r.Size()
		for token := Token(0); len(script) >= 3; token, script = token+1, script[3:] {
			switch a, b := script[1], script[2]; script[0] % 3 {
			case 0:
				d.memory[int(a)%len(d.memory)] = b
			case 1:
				count := 1 + int(a)%3
				if r.Add(token, slices.Repeat([]Buffer{fromDevice(2)}, count)...) {
					lent[token], room = loan{count, 2 * count}, room-count
				}
			case 2:
				if got, ok := r.Take(); ok {
					l, wasLent := lent[got.Token]
					if !wasLent || got.Written < 0 || got.Written > l.room {
						t.Fatalf("took %+v, having lent %v", got, lent)
					}
					delete(lent, got.Token)
					room += l.descriptors
				}
			}
			if r.Room() != room || room < 0 {
				t.Fatalf("the room is %d, want %d", r.Room(), room)
			}
		}
	})
}
