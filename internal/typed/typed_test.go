package typed

import (
	"strings"
	"testing"
	"time"
)

func TestTimesInEveryForm(t *testing.T) {
	for want, forms := range map[time.Duration][]string{
		3 * time.Millisecond:    {"3ms", "+3ms", "3 ms", "3\u00a0ms", " 3ms\r", "3MS", "3msec", "3000us", "3000\u00b5s", "3000\u03bcs", "3000\u039cS", ".003s", "3000000ns"},
		1500 * time.Microsecond: {"1.5ms", "1ms500us"},
		90 * time.Second:        {"1m30s", "1.5min", "90 sec"},
		36 * time.Hour:          {"1.5d", "36H"},
		0:                       {"0"},
	} {
		for _, form := range forms {
			if got, err := Duration(form); got != want || err != nil {
				t.Errorf("%q is %v, %v; want %v", form, got, err, want)
			}
		}
	}
}

func TestWhatIsNoTime(t *testing.T) {
	for want, forms := range map[error][]string{
		ErrComma:  {"1,5ms", "1,500us"},
		errNoTime: {"", "3", "ms", "d", "3 parsecs", "3 000us", "1h2d", "200000d", "3000\xb5s"},
	} {
		for _, form := range forms {
			if got, err := Duration(form); err != want {
				t.Errorf("%q is %v, %v; want %v", form, got, err, want)
			}
		}
	}
}

func TestCommandsAreMadePlainOutsideQuotes(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffa\r\nb\rc\r":                       "a\nb\nc\n",
		"a\u00a0b\tc\u202f\u200bd":                "a b c d",
		"a '\u00a0' \"\\\"\t\" \\ ":               "a '\u00a0' \"\\\"\t\" \\ ",
		"a '\\'\u00a0b":                           "a '\\' b",
		"a # it's “caf\xe9”\nb\tc":                "a #\nb c",
		"a\\ #b c#d":                              "a\\ #b c#d",
		"a don’t 1–2 '–b' \\–c":                   "a don’t 1–2 '–b' \\–c",
		"a <<E\t# b\r\n\tit's # “c”\r\nE\r\nd\te": "a <<E #\n\tit's # “c”\nE\nd e",
		"a <<-'E F' <<\\G\n\tE F\n\tG\n–\nG\n\tb": "a <<-'E F' <<\\G\n\tE F\n\tG\n–\nG\n b",
		"a $((1<<2))\n\tb":                        "a $((1<<2))\n b",
		"a \"$(b \"c\t#d\"\te)\t\"\tf":            "a \"$(b \"c\t#d\" e)\t\" f",
	} {
		if got, err := Commands(text); got != want || err != nil {
			t.Errorf("%q became %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestLookalikesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"ps –json":           "– (U+2013) is a typographic dash",
		"ps \\\n—json":       "line 2: — (U+2014)",
		"renice\u00a0−5":     "U+2212",
		"ps\r\nls “a b”":     "line 2: “ (U+201C) is a curly quote",
		"sleep 5\xb5s":       "not UTF-8",
		"\xff\xfep\x00s\x00": "not UTF-8",
	} {
		if got, err := Commands(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q became %q, %v; want an error with %q", text, got, err, want)
		}
	}
}
