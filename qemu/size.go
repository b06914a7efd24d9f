package qemu

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/internal/typed"
)

// A Size is an amount of memory, in bytes.
type Size int64

// The units.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

var (
	sizePattern = regexp.MustCompile(`^\+?(\d*\.?\d+)[\s\pZ]*(?:([KMGT])I?B?)?$`)
	units       = map[string]Size{"": MiB, "K": KiB, "M": MiB, "G": GiB, "T": TiB}
)

// ParseSize reads a size such as 512M, 1.5G or 1GiB. As in QEMU, every unit is
// a power of two and a bare number is in MiB.
func ParseSize(text string) (Size, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if strings.Contains(text, ",") {
		return 0, typed.ErrComma
	}
	if parts == nil {
		return 0, errors.New("want a size such as 512M or 1G")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	bytes := number * float64(units[parts[2]])
	if err != nil || bytes >= 1<<63 {
		return 0, errors.New("that is more memory than can be addressed")
	}
	return Size(bytes), nil
}

// IsSizeUnit reports whether word is a unit that ParseSize knows.
func IsSizeUnit(word string) bool {
	parts := sizePattern.FindStringSubmatch("1" + strings.ToUpper(word))
	return parts != nil && parts[1] == "1" && parts[2] != ""
}

// Truncate rounds s down to a multiple of unit.
func (s Size) Truncate(unit Size) Size { return s - s%unit }

// String writes s in the largest unit that divides it, in a form that QEMU reads.
func (s Size) String() string {
	for _, name := range []string{"T", "G", "M", "K"} {
		if unit := units[name]; s >= unit && s%unit == 0 {
			return fmt.Sprintf("%d%s", s/unit, name)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}
