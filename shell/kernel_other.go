//go:build !linux

package main

import "errors"

func systemKernel() (kernel, error) {
	return nil, errors.New("this program runs on Lagom; build it with GOOS=linux")
}
