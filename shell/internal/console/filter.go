package console

import "strings"

// xterm's bracketed paste: once asked, a terminal sends a mark on each side of a paste.
const (
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
)

// A filter turns CR and CR LF into LF, and takes the marks off a paste. Tabs that
// are pasted at the prompt become spaces, or they would complete.
type filter struct {
	afterCR         bool
	held            string // what may be the beginning of a mark
	pasting, expand bool
}

// pass returns what stands for the stream's next bytes, which may be its last.
func (f *filter) pass(raw []byte, atPrompt, last bool) (typed []byte) {
	for _, b := range raw {
		afterCR := f.afterCR
		f.afterCR = b == '\r'
		switch {
		case b == '\n' && afterCR:
			continue
		case b == '\r':
			b = '\n'
		case b == '\t' && f.expand:
			b = ' '
		case b == ctrlC: // the way out of a paste whose end is lost
			f.pasting, f.expand = false, false
		}
		mark := f.held + string([]byte{b})
		switch {
		case mark == pasteStart || mark == pasteEnd:
			f.held, f.pasting = "", mark == pasteStart
			f.expand = f.pasting && atPrompt
		case strings.HasPrefix(pasteStart, mark) || strings.HasPrefix(pasteEnd, mark):
			f.held = mark
		case b == escape:
			typed, f.held = append(typed, f.held...), string(rune(escape))
		default:
			typed, f.held = append(typed, mark...), ""
		}
	}
	if last {
		typed = append(typed, f.held...)
	}
	return typed
}
