package parse

import (
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
)

// CPUMask returns the CPUs in a hexadecimal mask. It drops those above last, since
// ff is a usual way to say all.
func CPUMask(word string, last abi.CPU) (abi.CPUSet, error) {
	present := abi.CPUSet(2)<<last - 1
	mask, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(word), "0x"), 16, 64)
	switch {
	case err != nil:
		return 0, exit.Usagef("%q is not a mask in hexadecimal; the range is 1 to %x, and -c takes a list", word, present)
	case abi.CPUSet(mask)&present == 0:
		return 0, exit.Usagef("mask %s has none of the CPUs 0 to %d; the range is 1 to %x, and -c takes a list", word, last, present)
	}
	return abi.CPUSet(mask) & present, nil
}

// CPUList returns the CPUs in a list such as 0,2-3 or 0-7:2.
func CPUList(list string, last abi.CPU) (cpus abi.CPUSet, err error) {
	items := List(list)
	if len(items) == 0 {
		return 0, exit.Usagef("the list of CPUs is empty; the range is 0 to %d", last)
	}
	for _, item := range items {
		span, strideWord, hasStride := strings.Cut(item, ":")
		lowWord, highWord, isSpan := strings.Cut(span, "-")
		if !isSpan || lowWord == "" {
			lowWord, highWord = span, span
		}
		low, high, stride := abi.CPU(0), abi.CPU(0), abi.CPU(1)
		if low, err = Int("CPU", lowWord, 0, last); err == nil {
			high, err = Int("CPU", highWord, 0, last)
		}
		if err == nil && hasStride {
			stride, err = Int("stride", strideWord, 1, last+1)
		}
		if err != nil {
			return 0, err
		}
		if low > high {
			return 0, exit.Usagef("%s runs backwards, and so has no CPU; the range is 0 to %d", span, last)
		}
		for cpu := low; cpu <= high; cpu += stride {
			cpus |= 1 << cpu
		}
	}
	return cpus, nil
}
