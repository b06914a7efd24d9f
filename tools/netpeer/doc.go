// Package netpeer tests the kernel's TCP/IP against gVisor's, on the host and in simulated time. It is a module of its
// own so that Lagom does not depend on gVisor.
//
//	make network
package netpeer
