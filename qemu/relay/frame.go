package relay

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// This file is UDP in IPv4 in Ethernet, between the Gateway and the Guest alone. QEMU's filters put a length
// before each frame. The link loses, damages and reorders nothing, so little of those protocols is needed.

// A datagram is one of UDP, with its ports.
type datagram struct {
	from, to uint16
	data     []byte
}

const (
	ethernetSize, ipSize, udpSize = 14, 20, 8
	typeIPv4                      = 0x0800
	protocolUDP                   = 17
	moreFragments, offsetBits     = 0x2000, 0x1fff // the offset counts eights of bytes
	fragmentSize                  = 1500 - ipSize
	longestFrame                  = 1 << 17
)

var (
	// GuestMAC is the Ethernet address that the machine's card must have.
	GuestMAC   = [6]byte{0x52, 0x54, 0, 0x12, 0x34, 0x56}
	gatewayMAC = [6]byte{0x52, 0x55, 10, 0, 2, 2}

	be = binary.BigEndian
)

// appendFrames adds those that carry d to the Guest. id tells its fragments from others.
func (d datagram) appendFrames(frames []byte, id uint16) []byte {
	whole := make([]byte, udpSize, udpSize+len(d.data)) // a checksum of 0 is none
	be.PutUint16(whole, d.from)
	be.PutUint16(whole[2:], d.to)
	be.PutUint16(whole[4:], uint16(cap(whole)))
	whole = append(whole, d.data...)
	for at := 0; at < len(whole); at += fragmentSize {
		part, place := whole[at:], uint16(at/8)
		if len(part) > fragmentSize {
			part, place = part[:fragmentSize], place|moreFragments
		}
		frames = be.AppendUint32(frames, uint32(ethernetSize+ipSize+len(part)))
		frames = be.AppendUint16(append(append(frames, GuestMAC[:]...), gatewayMAC[:]...), typeIPv4)
		frames = append(appendIPHeader(frames, len(part), id, place), part...)
	}
	return frames
}

// appendIPHeader follows RFC 791, section 3.1.
func appendIPHeader(frames []byte, size int, id, place uint16) []byte {
	const versionAndSize, hopLimit = 4<<4 | ipSize/4, 64
	h := [ipSize]byte{0: versionAndSize, 8: hopLimit, 9: protocolUDP}
	be.PutUint16(h[2:], uint16(ipSize+size))
	be.PutUint16(h[4:], id)
	be.PutUint16(h[6:], place)
	copy(h[12:], Gateway.AsSlice())
	copy(h[16:], Guest.Addr().AsSlice())
	var sum uint32
	for word := range slices.Chunk(h[:], 2) {
		sum += uint32(be.Uint16(word))
		sum = sum&0xffff + sum>>16
	}
	be.PutUint16(h[10:], ^uint16(sum))
	return append(frames, h[:]...)
}

// A frameReader reads what the machine sends.
type frameReader struct {
	from  io.Reader
	frame []byte
	whole []byte // the fragments so far. The kernel sends all of one datagram's together
}

// nextDatagram returns the next for the Gateway. Its data lasts until the next call.
func (r *frameReader) nextDatagram() (datagram, error) {
	for {
		if err := r.readFrame(); err != nil {
			return datagram{}, err
		}
		part, place, ok := parseFragment(r.frame)
		at := int(place&offsetBits) * 8
		if !ok || at != 0 && at != len(r.whole) {
			continue
		}
		r.whole = append(r.whole[:at], part...)
		if w := r.whole; place&moreFragments == 0 && len(w) >= udpSize && int(be.Uint16(w[4:])) == len(w) {
			r.whole = w[:0]
			return datagram{be.Uint16(w), be.Uint16(w[2:]), w[udpSize:]}, nil
		}
	}
}

func (r *frameReader) readFrame() error {
	var size uint32
	if err := binary.Read(r.from, be, &size); err != nil {
		return err
	}
	if size > longestFrame {
		return fmt.Errorf("a frame of %d bytes is longer than QEMU's longest", size)
	}
	r.frame = slices.Grow(r.frame[:0], int(size))[:size]
	_, err := io.ReadFull(r.from, r.frame)
	return err
}

// parseFragment reports false unless the frame has some or all of a datagram for the Gateway.
func parseFragment(frame []byte) (part []byte, place uint16, ok bool) {
	if len(frame) < ethernetSize+ipSize || be.Uint16(frame[12:]) != typeIPv4 {
		return nil, 0, false
	}
	ip := frame[ethernetSize:]
	start, end := int(ip[0]&0xf)*4, int(be.Uint16(ip[2:]))
	if ip[9] != protocolUDP || [4]byte(ip[16:]) != Gateway.As4() || start > end || end > len(ip) {
		return nil, 0, false
	}
	return ip[start:end], be.Uint16(ip[6:]), true
}
