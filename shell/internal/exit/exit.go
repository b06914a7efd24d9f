// Package exit defines the statuses that commands end with, and the error that
// blames the command line.
package exit

import "fmt"

// A Status is how a command, or the shell, ended. As an error it means that
// the command has already said why.
type Status uint8

const (
	Success     Status = 0
	Failure     Status = 1
	Misuse      Status = 2 // bad syntax, flags or arguments
	CannotRun   Status = 126
	NotFound    Status = 127
	BySignal    Status = 128          // plus its number
	Interrupted        = BySignal + 2 // by SIGINT
)

func (s Status) Error() string { return fmt.Sprintf("status %d", uint8(s)) }

// A UsageError blames the command line, and has the status misuse.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Usagef formats a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Of returns the status of a condition.
func Of(holds bool) Status {
	if holds {
		return Success
	}
	return Failure
}
