package kernel

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/lagom-os/lagom/arch"
)

var random struct {
	lock      Lock
	seeded    bool
	generator rand.ChaCha8
}

// SeedRandom seeds Random from the loader's bytes, which it then erases, and
// from the CPU. Either will do if it gives a whole key. A clock is no source,
// so with neither there is no Random.
func SeedRandom(fromLoader []byte) {
	var key [32]byte
	for i, b := range fromLoader {
		key[i%len(key)] ^= b
	}
	clear(fromLoader)
	fromCPU := true
	for word := key[:]; len(word) > 0; word = word[8:] {
		bits, ok := arch.HardwareRandom()
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)^bits)
		fromCPU = fromCPU && ok
	}
	random.generator.Seed(key)
	random.seeded = fromCPU || len(fromLoader) >= len(key)
}

// Random fills p, of a few hundred bytes at most, with bytes fit for keys. It
// reports false if the machine has no source of entropy.
func Random(p []byte) bool {
	random.lock.Lock()
	defer random.lock.Unlock()
	for len(p) > 0 && random.seeded {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], random.generator.Uint64())
		p = p[copy(p, word[:]):]
	}
	return random.seeded
}
