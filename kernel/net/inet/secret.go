package inet

import "math/bits"

// A Secret is the key from which the numbers come that nobody else must guess.
type Secret [2]uint64

// A purpose keeps the uses of the Secret apart.
type purpose uint64

const (
	forRandom purpose = iota << 32
	forISS
	forCookie
)

// hash is SipHash-2-4, for whole words.
func (k *Secret) hash(words ...uint64) uint64 {
	v0, v1, v2, v3 := k[0]^0x736f6d6570736575, k[1]^0x646f72616e646f6d, k[0]^0x6c7967656e657261, k[1]^0x7465646279746573
	for i := range len(words) + 2 {
		word, rounds := uint64(0), 2
		switch {
		case i < len(words):
			word = words[i]
		case i == len(words):
			word = uint64(8*len(words)) << 56
		default:
			v2, rounds = v2^0xff, 4
		}
		v3 ^= word
		for range rounds {
			v0, v2 = v0+v1, v2+v3
			v1, v3 = bits.RotateLeft64(v1, 13)^v0, bits.RotateLeft64(v3, 16)^v2
			v0, v2 = bits.RotateLeft64(v0, 32)+v3, v2+v1
			v1, v3 = bits.RotateLeft64(v1, 17)^v2, bits.RotateLeft64(v3, 21)^v0
			v2 = bits.RotateLeft64(v2, 32)
		}
		v0 ^= word
	}
	return v0 ^ v1 ^ v2 ^ v3
}

func (k *Secret) hashFlow(f *Flow, p purpose, more uint64) uint64 {
	a, b := f.Local.Addr.Words()
	c, d := f.Remote.Addr.Words()
	return k.hash(a, b, c, d, uint64(p)|uint64(f.Local.Port)<<16|uint64(f.Remote.Port), more)
}

func (st *Stack) random() uint64 {
	st.draws++
	return st.secret.hash(uint64(forRandom), st.draws)
}
