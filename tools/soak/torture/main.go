//go:build linux

// Torture does at random all that a program can ask of Lagom's scheduler, with files and sockets
// in between, and fails if a wake-up is lost, data is wrong or anything leaks. It must be the
// first program, and be packed as /bin/torture:
//
//	lagom run -tags checks ./tools/soak/torture SEED DURATION
//
// It runs in three roles:
//
//	supervisor  starts one round after another, and looks for leaks between them
//	round       a crew of threads that act at random, and wait for each other
//	victim      an ordinary program, for the crew to stop, continue and kill
//
// The seed fixes what each thread does, though not how they interleave. Each line
// of output is a JSON object that counts operations; a failure goes to stderr.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// roleVariable is in the environment of all but the supervisor.
const roleVariable = "TORTURE"

type role string

const (
	asRound  role = "round"
	asVictim role = "victim"
)

func main() {
	if len(os.Args) != 3 {
		failf("usage: torture SEED DURATION")
	}
	seed, err := strconv.ParseUint(os.Args[1], 10, 64)
	check("reading the seed", err)
	length, err := time.ParseDuration(os.Args[2])
	check("reading the duration", err)
	switch role(os.Getenv(roleVariable)) {
	case asRound:
		runRound(seed, length)
	case asVictim:
		runVictim(seed, length)
	default:
		supervise(seed, length)
	}
}

// counts says how often each operation was done.
type counts map[string]int

func (c counts) print() { check("printing", json.NewEncoder(os.Stdout).Encode(c)) }

func failf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "torture: "+format+"\n", args...)
	os.Exit(1)
}

// check fails on any error but those that a race with another thread explains.
func check(what string, err error, expected ...unix.Errno) {
	for _, errno := range expected {
		if err == errno {
			return
		}
	}
	if err != nil {
		failf("%s: %v", what, err)
	}
}
