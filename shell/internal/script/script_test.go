package script

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for source, want := range map[string]string{
		"a b; c # d\n\ne":        "[a|b] [c] [e]",
		`a 'b  ;' "c"d\ e ''`:    "[a|b  ;|cd e|]",
		`a "\"\n" \* '\' "?"`:    `[a|"\n|*|\|?]`,
		`a $! "x$!y$!" '$!' \$!`: "[a|7|x7y7|$!|$!]",
		`a $? "$?$!" '$?'`:       "[a|0|07|$?]",
		`A=1 B= C="x $!"* a D=2`: "[A=1|B=|C=x 7*|=>|a|D=2]",
		"a & b; c&":              "[a]& [b] [c]&",
		"a && b || c":            "[a] &&[b] ||[c]",
		"a \\\n b\r\nc":          "[a|b] [c]",
	} {
		statements, err := Parse(source)
		if err != nil {
			t.Errorf("%q: %v", source, err)
		}
		var got []string
		for _, statement := range statements {
			for _, cmd := range statement {
				line, err := cmd.Expand(Parameters{"7", "0"})
				if err != nil {
					t.Errorf("%q: %v", source, err)
				}
				operator := map[Condition]string{AfterSuccess: "&&", AfterFailure: "||"}[cmd.When]
				words := line.Words
				if len(line.Env) > 0 {
					words = slices.Concat(line.Env, []string{"=>"}, words)
				}
				got = append(got, fmt.Sprintf("%s[%s]%s", operator, strings.Join(words, "|"), map[bool]string{true: "&"}[cmd.Background]))
			}
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"a | b":              "pipes",
		"a && b > c":         "redirections",
		"> c":                "redirections",
		"a && b &":           "background",
		"! a":                "negations",
		"x=$y a":             "expansions",
		"x=1; a":             "variables",
		"a $x":               "expansions",
		`a "$(b)"`:           "expansions",
		"a ${!:-1}":          "expansions",
		"a $((1))":           "expansions",
		"a *":                "patterns",
		"(a)":                "groups",
		"while a; do b;done": "loops",
		"a 'b":               "syntax error at 1:3",
		"a &&":               "syntax error",
	} {
		if statements, err := Parse(source); statements != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", source, statements, err, want)
		}
	}
}
