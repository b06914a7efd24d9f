package language

import (
	"io"
	"math"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
)

// Echo returns the command echo.
func Echo() *interp.Command {
	return &interp.Command{
		Name: "echo", Args: "[-n] [-e] [WORD...]", Max: math.MaxInt, Standard: true, Verbatim: true,
		Summary: "print the words",
		Detail: `Print the words, and a newline unless -n is given. With -e, escapes such as \t
stand for their characters.`,
		Choices: interp.FileChoices,
		Run:     echo,
	}
}

func echo(c *interp.Call) (err error) {
	words, flags := c.Args, ""
	for len(words) > 0 && len(words[0]) > 1 && strings.TrimRight(words[0], "ne") == "-" {
		words, flags = words[1:], flags+words[0]
	}
	text := strings.Join(words, " ")
	if strings.Contains(flags, "e") {
		if text, _, err = expand.Format(new(expand.Config), text, nil); err != nil {
			return err
		}
	}
	if !strings.Contains(flags, "n") {
		text += "\n"
	}
	_, err = io.WriteString(c.Stdout, text)
	return err
}

// Printf returns the command printf.
func Printf() *interp.Command {
	return &interp.Command{
		Name: "printf", Args: "FORMAT [WORD...]", Min: 1, Max: math.MaxInt, Standard: true, Verbatim: true,
		Summary: "print the words in a format",
		Detail: `Print the words in a format, which is repeated until none is left. It has %s,
%b, %c, %d, %o and %x, with widths, and escapes such as \n.`,
		Run: printf,
	}
}

func printf(c *interp.Call) error {
	for words := c.Args[1:]; ; {
		text, used, err := expand.Format(new(expand.Config), c.Args[0], words)
		if err != nil {
			return exit.UsageError{Err: err}
		}
		words = words[used:]
		if _, err = io.WriteString(c.Stdout, text); err != nil || used == 0 || len(words) == 0 {
			return err
		}
	}
}
