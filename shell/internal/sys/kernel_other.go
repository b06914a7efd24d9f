//go:build !linux

package sys

import "errors"

func Open() (Kernel, error) {
	return nil, errors.New("this program runs on Lagom; build it with GOOS=linux")
}
