// Package text formats messages without a heap, which fmt cannot.
package text

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// Append formats onto the end of b, as fmt.Appendf would, but drops whatever
// does not fit b's capacity. Its verbs are:
//
//	%s  a string or []byte
//	%d  an integer, a CPU or a task's id
//	%x  the same, in hexadecimal after "0x"
//	%v  a time.Duration, in the unit that suits it
//	%h  an integer that counts hundredths, as in 3.06
//	%%  a percent sign
//
// An argument that is missing, or of another type, appears as "?".
func Append(b []byte, format string, args ...any) []byte {
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			b = add(b, format[i:i+1])
			continue
		}
		i++
		switch {
		case format[i] == '%':
			b = add(b, "%")
		case len(args) == 0:
			b = add(b, "?")
		default:
			b, args = addArgument(b, format[i], args[0]), args[1:]
		}
	}
	return b
}

func addArgument(b []byte, verb byte, arg any) []byte {
	switch v := arg.(type) {
	case string:
		return add(b, v)
	case []byte:
		return add(b, v)
	case time.Duration:
		return addDuration(b, v)
	case int:
		return addSigned(b, verb, int64(v))
	case abi.TaskID:
		return addSigned(b, verb, int64(v))
	case abi.CPU:
		return addUnsigned(b, verb, uint64(v))
	case uint64:
		return addUnsigned(b, verb, v)
	case uintptr:
		return addUnsigned(b, verb, uint64(v))
	}
	return add(b, "?")
}

func add[S string | []byte](b []byte, s S) []byte {
	return b[:len(b)+copy(b[len(b):cap(b)], s)]
}

func addSigned(b []byte, verb byte, n int64) []byte {
	if n < 0 {
		return addUnsigned(add(b, "-"), verb, -uint64(n))
	}
	return addUnsigned(b, verb, uint64(n))
}

func addUnsigned(b []byte, verb byte, n uint64) []byte {
	switch verb {
	case 'x':
		return addDigits(add(b, "0x"), n, 16, 1)
	case 'h':
		return addDigits(add(addDigits(b, n/100, 10, 1), "."), n%100, 10, 2)
	}
	return addDigits(b, n, 10, 1)
}

func addDigits(b []byte, n, base uint64, atLeast int) []byte {
	var digits [20]byte
	i := len(digits)
	for ; n > 0 || len(digits)-i < atLeast; n /= base {
		i--
		digits[i] = "0123456789abcdef"[n%base]
	}
	return add(b, digits[i:])
}

func addDuration(b []byte, d time.Duration) []byte {
	switch size := max(d, -d); {
	case size >= time.Second:
		return add(addSigned(b, 'h', int64(d/(time.Second/100))), "s")
	case size >= time.Millisecond:
		return add(addSigned(b, 'h', int64(d/(time.Millisecond/100))), "ms")
	}
	return add(addSigned(b, 'd', int64(d/time.Microsecond)), "us")
}
