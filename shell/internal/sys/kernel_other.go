//go:build !linux

package sys

import "errors"

// Open returns the kernel that this program runs on.
func Open() (Kernel, error) {
	return nil, errors.New("this program runs on Lagom; build it with GOOS=linux")
}
