package image

// arm64Branch encodes B.
func arm64Branch(from, to uint64) uint32 { return 0x14000000 | uint32(to-from)>>2&(1<<26-1) }
