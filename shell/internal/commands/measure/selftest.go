package measure

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var verdicts = []string{abi.NotRun: "NOT RUN", abi.Pass: "PASS", abi.Fail: "FAIL", abi.Skip: "SKIP"}

// SelfTest returns the command selftest.
func SelfTest() *interp.Command {
	return &interp.Command{
		Name: "selftest", Args: "[NAME]", Max: 1,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "run the kernel's self-tests, or one",
		Detail: `Run the kernel's self-tests, or one. NAME may be in any case, with or without
"Test". They measure time, so spinners that are running can make them fail.`,
		Choices: func(sh *interp.Shell, _ []string) []string {
			tests, _ := selfTests(sh.Kernel) // Tab has nowhere to report an error
			return tests
		},
		Run: selftest,
	}
}

// selfTests returns the self-tests' names, by index.
func selfTests(k sys.Kernel) ([]string, error) {
	var tests []string
	for {
		test := abi.SelfTest{Index: uint32(len(tests))}
		switch err := k.SelfTest(&test); err {
		case nil:
			tests = append(tests, format.Name(test.Name))
		case syscall.ENOENT:
			return tests, nil
		default:
			return nil, err
		}
	}
}

func selftest(c *interp.Call) error {
	tests, err := selfTests(c.Kernel)
	if err != nil {
		return err
	}
	first, end := 0, len(tests)
	if len(c.Args) > 0 {
		name := c.Args[0]
		if !strings.HasPrefix(strings.ToLower(name), "test") {
			name = "Test" + name
		}
		first = slices.IndexFunc(tests, func(test string) bool { return strings.EqualFold(test, name) })
		if first < 0 {
			return parse.Unknown("self-test", c.Args[0], parse.Nearest(name, tests))
		}
		end = first + 1
	}
	overall := abi.Pass
	for i := first; i < end; i++ {
		c.Note("=== RUN   " + tests[i])
		test := &abi.SelfTest{Index: uint32(i), Run: true}
		if err := c.RunExclusive(func() error { return c.Kernel.SelfTest(test) }); err != nil {
			return err
		}
		if err := printSelfTest(c, test); err != nil {
			return err
		}
		if test.Verdict != abi.Pass && test.Verdict != abi.Skip {
			overall = abi.Fail
		}
	}
	c.Note(verdicts[overall])
	if overall == abi.Fail {
		return exit.Failure
	}
	return nil
}

func printSelfTest(c *interp.Call, test *abi.SelfTest) error {
	if c.Has(interp.JSONFlag) {
		return interp.NewTable(c, []table.Column[*abi.SelfTest]{
			{Key: "name", Cell: func(t *abi.SelfTest) table.Cell { return table.String(format.Name(t.Name)) }},
			{Key: "verdict", Cell: func(t *abi.SelfTest) table.Cell { return table.String(verdicts[t.Verdict]) }},
			{Key: "elapsed_ms", Cell: func(t *abi.SelfTest) table.Cell { return table.Millis(t.Elapsed) }},
			{Key: "text", Cell: func(t *abi.SelfTest) table.Cell { return table.String(string(t.Text[:t.Len])) }},
		}).Print(test)
	}
	if err := c.PrintLines("    ", format.SplitLines(test.Text[:test.Len])); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.Stdout, "--- %s: %s (%.2fs)\n", verdicts[test.Verdict], format.Name(test.Name), test.Elapsed.Seconds())
	return err
}
