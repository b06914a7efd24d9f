// Package ring is a first-in, first-out queue of bytes in a fixed buffer.
package ring

// A Ring numbers its bytes from the first that was ever written.
type Ring struct {
	buffer     []byte
	start, end uint64
}

// Over returns an empty Ring that keeps its bytes in buffer.
func Over(buffer []byte) Ring { return Ring{buffer: buffer} }

// Len returns how many bytes r holds.
func (r *Ring) Len() int { return int(r.end - r.start) }

// Room returns how many more it could.
func (r *Ring) Room() int { return len(r.buffer) - r.Len() }

// Write adds as much of p as there is room for, and returns how much.
func (r *Ring) Write(p []byte) int {
	p = p[:min(len(p), r.Room())]
	n := copy(r.buffer[r.end%uint64(len(r.buffer)):], p)
	copy(r.buffer, p[n:])
	r.end += uint64(len(p))
	return len(p)
}

// Read moves the oldest bytes to p, and returns how many.
func (r *Ring) Read(p []byte) int {
	n, _ := r.Peek(p, r.start)
	r.Drop(n)
	return n
}

// Peek copies to p the bytes from the given number on, or from the oldest if
// that one is gone. It returns how many, and the number of the next.
func (r *Ring) Peek(p []byte, from uint64) (n int, next uint64) {
	from = min(max(from, r.start), r.end)
	p = p[:min(uint64(len(p)), r.end-from)]
	n = copy(p, r.buffer[from%uint64(len(r.buffer)):])
	copy(p[n:], r.buffer)
	return len(p), from + uint64(len(p))
}

// Drop discards the n oldest bytes.
func (r *Ring) Drop(n int) { r.start += uint64(min(n, r.Len())) }

// Oldest returns the n oldest bytes where they lie, so that they can be copied out once.
// The second piece is empty unless they wrap round.
func (r *Ring) Oldest(n int) (first, wrapped []byte) { return r.span(r.start, n) }

// Vacant returns the room for the next n bytes in the same way. r must have that much.
func (r *Ring) Vacant(n int) (first, wrapped []byte) { return r.span(r.end, n) }

// Keep adds n bytes that have been put where Vacant said.
func (r *Ring) Keep(n int) { r.end += uint64(n) }

func (r *Ring) span(from uint64, n int) (first, wrapped []byte) {
	first = r.buffer[from%uint64(len(r.buffer)):]
	first = first[:min(n, len(first))]
	return first, r.buffer[:n-len(first)]
}
