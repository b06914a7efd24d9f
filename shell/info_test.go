package main

import "github.com/lagom-os/lagom/kernel/abi"

func (k *fakeKernel) Machine(r *abi.Machine) error {
	*r = abi.Machine{ClockHz: 1e9}
	return nil
}
