package eevdf

import "github.com/lagom-os/lagom/internal/abi"

// A Weight is an entity's share of the CPU, relative to the others in its queue.
type Weight uint32

// unitWeight is the weight at which virtual time passes as fast as real time.
const unitWeight = 1024

// weights holds the weight of each nice value, from MinNice up. They are
// Linux's, so that a program gets the same share on both.
var weights = [abi.MaxNice - abi.MinNice + 1]Weight{
	88761, 71755, 56483, 46273, 36291,
	29154, 23254, 18705, 14949, 11916,
	9548, 7620, 6100, 4904, 3906,
	3121, 2501, 1991, 1586, 1277,
	1024, 820, 655, 526, 423,
	335, 272, 215, 172, 137,
	110, 87, 70, 56, 45,
	36, 29, 23, 18, 15,
}

// WeightOf returns the weight of n, or of the nearest Nice that is in range.
func WeightOf(n abi.Nice) Weight { return weights[min(max(n, abi.MinNice), abi.MaxNice)-abi.MinNice] }

// A Load is a sum of weights.
type Load uint64
