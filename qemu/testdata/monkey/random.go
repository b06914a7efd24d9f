package main

// A random is the state of a SplitMix64 generator.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n uintptr) uintptr { return uintptr(r.next()) % n }

func (r *random) oneIn(n uintptr) bool { return r.below(n) == 0 }

func (r *random) oneOf(values ...uintptr) uintptr { return values[r.below(uintptr(len(values)))] }

// someOf returns the union of some of the flags.
func (r *random) someOf(flags ...uintptr) (union uintptr) {
	for _, flag := range flags {
		if r.oneIn(3) {
			union |= flag
		}
	}
	return union
}

// upTo returns a number of up to so many bits, with each length as likely as the next.
func (r *random) upTo(bits uintptr) uintptr { return r.below(1 << r.below(bits+1)) }
