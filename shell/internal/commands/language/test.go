package language

import (
	"cmp"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
)

// Test returns the command test.
func Test() *interp.Command {
	return &interp.Command{
		Name: "test", Args: "CONDITION", Max: math.MaxInt, Standard: true, Verbatim: true,
		Summary: "succeed if a condition holds",
		Detail: `Succeed if a condition holds, or with ! before it, if it does not.

  TEXT, -n TEXT, -z TEXT        it is not empty; it is
  A = B, A != B                 the texts are the same; they differ
  M -eq N, -ne -lt -le -gt -ge  the whole numbers compare so
  -e FILE, -f -d -p -L          it exists; is a file, directory, FIFO or link
  -s FILE, -r -x                it is not empty; is readable or executable`,
		Choices: interp.FileChoices,
		Run:     func(c *interp.Call) error { return test(c, c.Args) },
	}
}

// Bracket returns the command [.
func Bracket() *interp.Command {
	cmd := Test()
	cmd.Name, cmd.Args, cmd.Summary, cmd.Detail = "[", "CONDITION ]", "the same as test", ""
	cmd.Run = func(c *interp.Call) error {
		if n := len(c.Args); n > 0 && c.Args[n-1] == "]" {
			return test(c, c.Args[:n-1])
		}
		return c.Misused("the last word must be ]")
	}
	return cmd
}

// test goes by the number of words, as POSIX does, so that an operand may look like an operator.
func test(c *interp.Call, words []string) error {
	switch {
	case len(words) <= 1:
		return exit.Of(len(words) == 1 && words[0] != "")
	case len(words) == 3 && (words[0] != "!" || isComparison(words[1])):
		return compare(words[0], words[1], words[2])
	case words[0] == "!":
		err := test(c, words[1:])
		if err == exit.Success || err == exit.Failure {
			return exit.Of(err == exit.Failure)
		}
		return err
	case len(words) == 2:
		return examine(c, words[0], words[1])
	}
	return exit.Usagef("too many words; join conditions with && or ||, and quote variables")
}

// orders returns the results of a comparison for which an operator holds, as <, = and >.
func orders(operator string) string {
	return map[string]string{"=": "=", "==": "=", "!=": "<>", "-eq": "=", "-ne": "<>", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}[operator]
}

func isComparison(operator string) bool { return orders(operator) != "" }

func compare(left, operator, right string) error {
	if !isComparison(operator) {
		return exit.Usagef("%q is not a comparison; help test lists them", operator)
	}
	order := cmp.Compare(left, right)
	if operator[0] == '-' {
		var numbers [2]int64
		for i, word := range []string{left, right} {
			var err error
			if numbers[i], err = strconv.ParseInt(strings.TrimSpace(word), 10, 64); err != nil {
				return exit.Usagef("%q is not a whole number", word)
			}
		}
		order = cmp.Compare(numbers[0], numbers[1])
	}
	return exit.Of(strings.IndexByte(orders(operator), "<=>"[order+1]) >= 0)
}

func examine(c *interp.Call, operator, operand string) error {
	stat := c.Kernel.Stat
	var holds func(fs.FileInfo) bool
	isKind := func(kind fs.FileMode) func(fs.FileInfo) bool {
		return func(info fs.FileInfo) bool { return info.Mode().Type() == kind }
	}
	switch operator {
	case "-n", "-z":
		return exit.Of((operand == "") == (operator == "-z"))
	case "-e", "-r": // there are no users to keep out
		holds = func(fs.FileInfo) bool { return true }
	case "-f":
		holds = isKind(0)
	case "-d":
		holds = isKind(fs.ModeDir)
	case "-p":
		holds = isKind(fs.ModeNamedPipe)
	case "-L", "-h":
		holds, stat = isKind(fs.ModeSymlink), c.Kernel.Lstat
	case "-s":
		holds = func(info fs.FileInfo) bool { return info.Size() > 0 }
	case "-x":
		holds = func(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }
	default:
		return exit.Usagef("%q is not a condition; help test lists them", operator)
	}
	info, err := stat(c.Absolute(operand))
	return exit.Of(err == nil && holds(info))
}
