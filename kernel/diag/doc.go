// Package diag shows what the kernel is doing, and decides nothing.
//
// The watchdog reports a task or a CPU that is stuck: see watchdog.go. The tracer
// owns the memory in which the run queues record their events: see trace.go.
package diag
