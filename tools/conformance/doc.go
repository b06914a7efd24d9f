// Package conformance runs tests of Go's standard library on Lagom, through
// lagom test. They are the outside judge of the kernel's system calls.
//
// It holds only tests, behind the build tag conformance: "make conformance"
// runs them all, and "make test" a quick part. The packages are in suite_test.go.
package conformance
