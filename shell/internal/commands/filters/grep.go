package filters

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
)

var (
	extendedFlag = interp.Flag{Name: "-E", Long: "--extended-regexp", Help: "( ) { } | + and ? are special without a backslash"}
	fixedFlag    = interp.Flag{Name: "-F", Long: "--fixed-strings", Help: "PATTERN is plain text"}
	anyCaseFlag  = interp.Flag{Name: "-i", Long: "--ignore-case", Help: "match either case"}
	invertFlag   = interp.Flag{Name: "-v", Long: "--invert-match", Help: "select the lines that do not match"}
	numberFlag   = interp.Flag{Name: "-n", Long: "--line-number", Help: "number the lines"}
	totalFlag    = interp.Flag{Name: "-c", Long: "--count", Help: "print only how many lines there are"}
	quietFlag    = interp.Flag{Name: "-q", Long: "--quiet", Help: "print nothing"}
)

// Grep returns the command grep.
func Grep() *interp.Command {
	return filter(interp.Command{
		Name: "grep", Args: "PATTERN [FILE...]", Min: 1,
		Flags:   []interp.Flag{extendedFlag, fixedFlag, anyCaseFlag, invertFlag, numberFlag, totalFlag, quietFlag},
		Summary: "print the lines that match a pattern",
		Detail: `Print the lines of files, or of the input, that match a regular expression. It
has no back-references. The status is 1 without a match, and 2 after an error.`,
		Run: grep,
	})
}

func grep(c *interp.Call) error {
	expression := c.Args[0]
	switch {
	case c.Has(fixedFlag):
		expression = regexp.QuoteMeta(expression)
	case !c.Has(extendedFlag):
		expression = fromBasic(expression)
	}
	if c.Has(anyCaseFlag) {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(strings.ReplaceAll(expression, "\n", "|"))
	if err != nil {
		return exit.UsageError{Err: err}
	}
	names, found := c.Args[1:], false
	err = forEachInput(c, names, func(name string, input *os.File) error {
		prefix := ""
		if len(names) > 1 {
			prefix = name + ":"
		}
		count, err := selectLines(c, pattern, prefix, input)
		if err == nil && c.Has(totalFlag) && !c.Has(quietFlag) {
			_, err = fmt.Fprintf(c.Stdout, "%s%d\n", prefix, count)
		}
		found = found || count > 0
		return err
	})
	if err != nil {
		return exit.Misuse
	}
	return exit.Of(found)
}

// selectLines prints the lines that the flags ask for, and counts them.
func selectLines(c *interp.Call, pattern *regexp.Regexp, prefix string, input io.Reader) (count int, err error) {
	in, out := bufio.NewReaderSize(input, bufferSize), bufio.NewWriterSize(c.Stdout, bufferSize)
	for number := 1; ; number++ {
		if buffered, _ := in.Peek(in.Buffered()); bytes.IndexByte(buffered, '\n') < 0 { // the next read may wait
			if err := out.Flush(); err != nil {
				return count, err
			}
		}
		line, err := in.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return count, err
		}
		if len(line) == 0 {
			return count, out.Flush()
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		if pattern.Match(line) == c.Has(invertFlag) {
			continue
		}
		count++
		switch {
		case c.Has(quietFlag):
			return count, nil
		case c.Has(totalFlag):
		case c.Has(numberFlag):
			fmt.Fprintf(out, "%s%d:%s\n", prefix, number, line)
		default:
			fmt.Fprintf(out, "%s%s\n", prefix, line)
		}
	}
}

// fromBasic rewrites one of POSIX's basic regular expressions as an extended one. They
// differ in which of some characters and their escaped forms are special.
func fromBasic(basic string) string {
	const swapped = "(){}|+?"
	var extended []byte
	for i := 0; i < len(basic); i++ {
		switch b := basic[i]; {
		case b == '\\' && i+1 < len(basic):
			i++
			if strings.IndexByte(swapped, basic[i]) < 0 {
				extended = append(extended, b)
			}
		case strings.IndexByte(swapped, b) >= 0, b == '*' && i == 0:
			extended = append(extended, '\\')
		}
		extended = append(extended, basic[i])
	}
	return string(extended)
}
