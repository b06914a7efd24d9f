// Package explore holds the tests that run rq, and the kernel's wait.go and
// dispatch.go, in every order that a few CPUs could. They build those files with
// an overlay that puts package machine in the place of sync/atomic and arch, so
// the kernel has no hooks. docs/contributing/testing.md says what is and is not covered.
package explore
