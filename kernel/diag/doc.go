// Package diag shows what the kernel is doing.
//
// The watchdog reports a task or a CPU that is stuck: see watchdog.go. The tracer
// owns the memory in which the run queues record their events: see trace.go.
// The private call, in private.go, is how the shell reads all this and changes settings.
package diag
