package main

import (
	"errors"
	"slices"
	"strconv"
)

// testArgs are a test binary's arguments. The methods name the flags of package
// testing without their "test.".
type testArgs []string

var errFuzz = errors.New("-fuzz keeps its corpus in the host's folders, which a test on Lagom is not given; use plain go test for that")

// testArguments vets a test binary's arguments, and drops -test.testlogfile.
// The go command caches no result without that log of the files a test has read.
func testArguments(args testArgs) (testArgs, error) {
	if args.isSet("fuzz") || args.isSet("fuzzcachedir") {
		return nil, errFuzz
	}
	for {
		start, end, _ := args.find("testlogfile")
		if start == end {
			return args, nil
		}
		args = slices.Concat(args[:start], args[end:])
	}
}

// find returns the words that last set a flag, and the value. There are none if it is not set.
func (args testArgs) find(flag string) (start, end int, value string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch name, text, hasValue := splitFlag(args[i]); {
		case name != "test."+flag:
		case hasValue:
			start, end, value = i, i+1, text
		case flag == "artifacts": // the only boolean that is looked for
			start, end, value = i, i+1, "true"
		case i+1 < len(args):
			start, end, value = i, i+2, args[i+1]
			i++
		}
	}
	return start, end, value
}

func (args testArgs) value(flag string) string {
	_, _, value := args.find(flag)
	return value
}

func (args testArgs) isSet(flag string) bool {
	if flag == "artifacts" {
		on, _ := strconv.ParseBool(args.value(flag))
		return on
	}
	return args.value(flag) != ""
}

// with returns args with a flag set to value.
func (args testArgs) with(flag, value string) testArgs {
	start, end, _ := args.find(flag)
	return slices.Concat(args[:start], []string{"-test." + flag + "=" + value}, args[end:])
}
