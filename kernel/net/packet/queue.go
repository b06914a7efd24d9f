package packet

import "github.com/lagom-os/lagom/kernel/net/wire"

// A Span is some bytes of a chain. It stays valid while more are added to the chain's end.
type Span struct {
	first *Buffer
	skip  int // of first's bytes, and perhaps of later Buffers' too
	Len   int
}

// Next takes as many bytes from the start of s as lie together, up to a limit. s must not be empty.
func (s *Span) Next(most int) []byte {
	b, skip := s.first, s.skip
	for ; skip >= b.len(); b = b.next {
		skip -= b.len()
	}
	n := min(b.len()-skip, s.Len, most)
	s.first, s.skip, s.Len = b, skip+n, s.Len-n
	return b.bytes[int(b.start)+skip:][:n]
}

// Read moves bytes from the start of s to p, and returns how many.
func (s *Span) Read(p []byte) (n int) {
	for n < len(p) && s.Len > 0 {
		n += copy(p[n:], s.Next(len(p)-n))
	}
	return n
}

// First returns up to n bytes from the start of s.
func (s Span) First(n int) Span { return Span{s.first, s.skip, min(s.Len, n)} }

// After returns s without its first n bytes, which it must have.
func (s Span) After(n int) Span { return Span{s.first, s.skip + n, s.Len - n} }

// AddTo returns a checksum that has gone on over s.
func (s Span) AddTo(sum wire.Sum) wire.Sum {
	for s.Len > 0 {
		sum.Add(s.Next(Size))
	}
	return sum
}

// A Queue is bytes, first in and first out. The zero Queue is empty.
type Queue struct {
	first, last *Buffer
	len         int
	// Where the last From ended up, so that reading on from there needs no search.
	mark   *Buffer
	markAt int // the offset of its first byte
}

// Len returns how many bytes q holds.
func (q *Queue) Len() int { return q.len }

// All returns them.
func (q *Queue) All() Span { return Span{first: q.first, Len: q.len} }

// First returns the Buffer with the oldest, or nil.
func (q *Queue) First() *Buffer { return q.first }

// From returns those from an offset on, of which there must be one.
func (q *Queue) From(offset int) Span {
	if q.mark == nil || offset < q.markAt {
		q.mark, q.markAt = q.first, 0
	}
	for offset-q.markAt >= q.mark.len() {
		q.mark, q.markAt = q.mark.next, q.markAt+q.mark.len()
	}
	return Span{q.mark, offset - q.markAt, q.len - offset}
}

// Write copies in as much of s as there is memory for, and returns how much.
func (q *Queue) Write(p *Pool, s Span) (n int) {
	for s.Len > 0 {
		if q.last == nil || q.last.Room() == 0 {
			b := p.New(0)
			if b == nil {
				break
			}
			q.link(b)
		}
		n += s.Read(q.last.Append(min(s.Len, q.last.Room())))
	}
	q.len += n
	return n
}

func (q *Queue) link(b *Buffer) {
	if q.last == nil {
		q.first = b
	} else {
		q.last.next = b
	}
	q.last = b
}

// Adopt takes over a chain. It copies a Buffer that fits in the room of the last, so that many small writes waste
// little. One that has an Attachment is kept apart.
func (q *Queue) Adopt(p *Pool, b *Buffer) {
	for b != nil {
		q.len += b.len()
		if q.last != nil && q.last.Room() >= b.len() && b.Attachment == nil && q.last.Attachment == nil {
			copy(q.last.Append(b.len()), b.Bytes())
			b = p.FreeFirst(b)
		} else {
			q.link(b)
			b, q.last.next = b.next, nil
		}
	}
}

// Drop discards the n oldest bytes, which q must have.
func (q *Queue) Drop(p *Pool, n int) {
	q.len -= n
	q.markAt -= n
	if q.markAt < 0 {
		q.mark = nil
	}
	for q.first != nil && n >= q.first.len() {
		n -= q.first.len()
		q.first = p.FreeFirst(q.first)
	}
	if q.first == nil {
		*q = Queue{}
	} else {
		q.first.Skip(n)
	}
}

// MoveTo adds q's oldest Buffers to another Queue, as many as have no more than some bytes. It returns how many those have.
func (q *Queue) MoveTo(p *Pool, other *Queue, most int) (n int) {
	first, last := q.first, q.last
	if n = q.len; n <= most {
		*q = Queue{}
	} else {
		for n, last = 0, nil; n+q.first.len() <= most; q.first = last.next {
			last = q.first
			n += last.len()
		}
		q.len, q.mark = q.len-n, nil
	}
	switch {
	case last == nil:
	case first == last: // which may be small
		last.next = nil
		other.Adopt(p, last)
	default:
		other.link(first)
		other.last, other.len, last.next = last, other.len+n, nil
	}
	return n
}

// Clear discards them all.
func (q *Queue) Clear(p *Pool) { q.Drop(p, q.len) }

// A List is packets, first in and first out. The zero List is empty.
type List struct {
	first, last *Buffer
	buffers     int
}

// Memory returns the bytes that l's packets take up.
func (l *List) Memory() int { return l.buffers * Footprint }

// First returns the oldest packet, or nil.
func (l *List) First() *Buffer { return l.first }

// Push adds one.
func (l *List) Push(b *Buffer) {
	if l.first == nil {
		l.first = b
	} else {
		l.last.nextPacket = b
	}
	l.last, b.nextPacket = b, nil
	l.buffers += b.count()
}

// Pop takes out the oldest, or returns nil.
func (l *List) Pop() *Buffer {
	b := l.first
	if b != nil {
		l.first = b.nextPacket
		l.buffers -= b.count()
	}
	return b
}

// Clear frees them all.
func (l *List) Clear(p *Pool) {
	for l.first != nil {
		p.Free(l.Pop())
	}
}
