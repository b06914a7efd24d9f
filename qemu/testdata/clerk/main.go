// Clerk does one thing to a file for each line of its input, and answers with a line: the
// result, "ok", or an errno's name. So a test can act on the host between any two steps.
//
// A line is the name of an action, and its arguments as Go strings:
//
//	write "/a b/c" "text"
//
// Each argument of the command is such a line too. With any, clerk reads no input.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func main() {
	for _, line := range os.Args[1:] {
		fmt.Println(answer(line))
	}
	if len(os.Args) > 1 {
		return
	}
	signal.Ignore(unix.SIGINT, unix.SIGTERM, unix.SIGQUIT) // so that lagom has to end the machine
	fmt.Println("ready")
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		fmt.Println(answer(in.Text()))
	}
}

func answer(line string) string {
	name, rest, _ := strings.Cut(line, " ")
	var args [2]string
	for i := 0; rest != ""; i++ {
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return err.Error()
		}
		args[i], _ = strconv.Unquote(quoted)
		rest = strings.TrimSpace(rest[len(quoted):])
	}
	result, err := act(name, args[0], args[1])
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return unix.ErrnoName(errno)
	} else if err != nil {
		return err.Error()
	}
	return cmp.Or(result, "ok")
}
