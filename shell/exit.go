package main

import "fmt"

// A status is how a command, or the shell, ended. As an error it means that
// the command has already said why.
type status uint8

const (
	success     status = 0
	failure     status = 1
	misuse      status = 2 // bad syntax, flags or arguments
	cannotRun   status = 126
	notFound    status = 127
	bySignal    status = 128          // plus its number
	interrupted        = bySignal + 2 // by SIGINT
)

func (s status) Error() string { return fmt.Sprintf("status %d", uint8(s)) }

// A usageError blames the command line, and has the status misuse.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
