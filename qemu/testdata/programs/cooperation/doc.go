// Package cooperation tests how Lagom helps Go's runtime. Run it on one CPU under
// -icount, where times do not depend on the host, and with timers=fine.
package cooperation
