// Package software runs other people's programs on Lagom, unmodified: bbolt's own
// tests, SQLite and esbuild. They are the outside judge of files that can be written,
// as Caddy, nats-server and gRPC's test server are of the network.
//
// It is a module of its own, so that Lagom does not depend on them. "make software"
// runs its tests, on both architectures.
package software
