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
// in LF, and outside quotes every space is plain and nothing is invisible. It
// refuses what CheckWord does, unless that is quoted, and other encodings than
// UTF-8, except in comments.
func Commands(text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	var plain strings.Builder
	var closer rune // of the quotes or the comment that the text is in, or 0
	escaped, startsWord := false, true
	for i, r := range text {
		var err error
		switch {
		case closer == '\n' && r != '\n':
			continue
		case r == utf8.RuneError || r == 0:
			err = errEncoding
		case escaped, r == '\\' && closer != '\'':
			escaped = !escaped
			startsWord = startsWord && (escaped || r == '\n') // an escaped newline is nothing
			plain.WriteRune(r)
			continue
		case closer != 0:
			if r == closer {
				closer = 0
			}
		case r == '\'' || r == '"':
			closer = r
		case r == '#' && startsWord:
			closer = '\n'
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
		startsWord = closer == 0 && strings.ContainsRune(" \n;&|", r)
		plain.WriteRune(r)
	}
	return plain.String(), nil
}
