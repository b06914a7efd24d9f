package typed

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What word processors and web pages put in place of a shell's characters.
const (
	dashes      = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
	curlyQuotes = "\u2018\u2019\u201a\u201c\u201d\u201e"
	invisible   = "\u200b\u2060\ufeff" // the last is the byte order mark
)

var errEncoding = errors.New("the text is not UTF-8; save it as that")

// CheckWord refuses a word that begins with a typographer's dash or quote. The
// one may stand for - or --, and the other may or may not be meant to quote.
func CheckWord(word string) error {
	switch r, _ := utf8.DecodeRuneInString(word); {
	case strings.ContainsRune(dashes, r):
		return fmt.Errorf("%c (%[1]U) is a typographic dash; type - in its place", r)
	case strings.ContainsRune(curlyQuotes, r):
		return fmt.Errorf("%c (%[1]U) is a curly quote; type ' or \" in its place", r)
	}
	return nil
}

// Commands returns text in a shell's language as its parser needs it. Lines end
// in LF, and outside quotes and here-documents every space is plain and nothing is
// invisible. It refuses what CheckWord does, unless that is quoted, and other
// encodings than UTF-8, except in comments.
func Commands(text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	var plain strings.Builder
	var within nesting
	var documents []string // for each here-document that follows this line, the text after its <<
	verbatimTo := 0        // the end of the last here-document
	escaped, startsWord := false, true
	for i, r := range text {
		var err error
		switch closer := within.closer(); {
		case closer == '\n' && r != '\n':
			continue
		case r == utf8.RuneError || r == 0:
			err = errEncoding
		case i < verbatimTo:
			plain.WriteRune(r)
			continue
		case escaped, r == '\\' && closer != '\'':
			escaped = !escaped
			startsWord = startsWord && (escaped || r == '\n') // an escaped newline is nothing
			plain.WriteRune(r)
			continue
		case r == closer:
			within = within[:len(within)-1]
		case r == '(' && closer != '\'' && (closer != '"' || text[i-1] == '$'):
			within = append(within, opening{')', strings.HasSuffix(text[:i], "$(") || within.isArithmetic()})
		case within.isQuoted():
		case r == '\'' || r == '"':
			within = append(within, opening{closer: r})
		case r == '#' && startsWord:
			within = append(within, opening{closer: '\n'})
		case strings.HasPrefix(text[i:], "<<") && !within.isArithmetic():
			documents = append(documents, text[i+len("<<"):])
		case strings.ContainsRune(invisible, r):
			continue
		case r != '\n' && unicode.IsSpace(r):
			r = ' '
		case startsWord:
			err = CheckWord(text[i:])
		}
		if err != nil && strings.Contains(text, "\n") {
			err = fmt.Errorf("line %d: %w", strings.Count(text[:i], "\n")+1, err)
		}
		if err != nil {
			return "", err
		}
		if r == '\n' && !within.isQuoted() {
			verbatimTo = i + 1
			for _, heading := range documents {
				verbatimTo += documentLength(heading, text[verbatimTo:])
			}
			documents = nil
		}
		startsWord = !within.isQuoted() && strings.ContainsRune(" \n;&|(<>", r)
		plain.WriteRune(r)
	}
	return plain.String(), nil
}

// A nesting lists the quotes, parentheses and comment that are open, the innermost last.
type nesting []opening

type opening struct {
	closer     rune
	arithmetic bool // it is in $(( )), where << is a shift
}

func (n nesting) closer() rune {
	if len(n) == 0 {
		return 0
	}
	return n[len(n)-1].closer
}

func (n nesting) isQuoted() bool     { return n.closer() == '\'' || n.closer() == '"' }
func (n nesting) isArithmetic() bool { return len(n) > 0 && n[len(n)-1].arithmetic }

// documentLength returns how much of text is a here-document, with its last line.
// The heading is what follows its <<.
func documentLength(heading, text string) (length int) {
	heading, indented := strings.CutPrefix(heading, "-")
	delimiter := firstWord(heading)
	for line := range strings.Lines(text) {
		length += len(line)
		if indented {
			line = strings.TrimLeft(line, "\t")
		}
		if strings.TrimSuffix(line, "\n") == delimiter {
			break
		}
	}
	return length
}

// firstWord returns the word that text begins with, without its quotes.
func firstWord(text string) string {
	var word strings.Builder
	var quote rune
	for _, r := range strings.TrimSpace(text) {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '\'' || r == '"':
			quote = r
		case unicode.IsSpace(r) || strings.ContainsRune(";&|()<>", r):
			return word.String()
		case r != '\\':
			word.WriteRune(r)
		}
	}
	return word.String()
}
