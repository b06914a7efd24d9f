package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var verdicts = []string{abi.NotRun: "NOT RUN", abi.Pass: "PASS", abi.Fail: "FAIL", abi.Skip: "SKIP"}

func selftestCommand() *command {
	return &command{
		name: "selftest", args: "[NAME]", max: 1,
		flags:   []flag{jsonFlag},
		summary: "run the kernel's self-tests, or one",
		detail: `Run the kernel's self-tests, or one. NAME may be in any case, with or without
"Test". They measure time, so spinners that are running can make them fail.`,
		choices: func(sh *shell, _ []string) []string {
			tests, _ := selfTests(sh.kernel) // Tab has nowhere to report an error
			return tests
		},
		run: selftest,
	}
}

// selfTests returns the self-tests' names, by index.
func selfTests(k kernel) ([]string, error) {
	var tests []string
	for {
		test := abi.SelfTest{Index: uint32(len(tests))}
		switch err := k.SelfTest(&test); err {
		case nil:
			tests = append(tests, text(test.Name))
		case syscall.ENOENT:
			return tests, nil
		default:
			return nil, err
		}
	}
}

func selftest(c *call) error {
	tests, err := selfTests(c.kernel)
	if err != nil {
		return err
	}
	first, end := 0, len(tests)
	if len(c.args) > 0 {
		name := c.args[0]
		if !strings.HasPrefix(strings.ToLower(name), "test") {
			name = "Test" + name
		}
		if first = slices.IndexFunc(tests, func(test string) bool { return strings.EqualFold(test, name) }); first < 0 {
			return unknown("self-test", c.args[0], nearest(name, tests))
		}
		end = first + 1
	}
	overall := abi.Pass
	for i := first; i < end; i++ {
		c.note("=== RUN   " + tests[i])
		test := &abi.SelfTest{Index: uint32(i), Run: true}
		if err := c.runExclusive(func() error { return c.kernel.SelfTest(test) }); err != nil {
			return err
		}
		if err := printSelfTest(c, test); err != nil {
			return err
		}
		if test.Verdict != abi.Pass && test.Verdict != abi.Skip {
			overall = abi.Fail
		}
	}
	c.note(verdicts[overall])
	if overall == abi.Fail {
		return failure
	}
	return nil
}

func printSelfTest(c *call, test *abi.SelfTest) error {
	if c.has(jsonFlag) {
		return newTable(c, []table.Column[*abi.SelfTest]{
			{Key: "name", Cell: func(t *abi.SelfTest) table.Cell { return table.String(text(t.Name)) }},
			{Key: "verdict", Cell: func(t *abi.SelfTest) table.Cell { return table.String(verdicts[t.Verdict]) }},
			{Key: "elapsed_ms", Cell: func(t *abi.SelfTest) table.Cell { return table.Millis(t.Elapsed) }},
			{Key: "text", Cell: func(t *abi.SelfTest) table.Cell { return table.String(string(t.Text[:t.Len])) }},
		}).Print(test)
	}
	if err := c.printLines("    ", splitLines(test.Text[:test.Len])); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.stdout, "--- %s: %s (%.2fs)\n", verdicts[test.Verdict], text(test.Name), test.Elapsed.Seconds())
	return err
}
