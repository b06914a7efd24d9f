// Package linux tests the kernel's Linux interface from the outside. The tests
// need two CPUs. They pass on Linux too, which keeps their expectations honest:
//
//	CGO_ENABLED=0 go test ./qemu/testdata/programs/linux
//
// Where Lagom differs on purpose, a test says so.
package linux
