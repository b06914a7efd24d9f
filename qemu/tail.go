package qemu

import (
	"strings"
	"sync"
)

// A tail keeps the end of what is written to it, to explain a failure.
type tail struct {
	mu   sync.Mutex
	text []byte
}

const (
	tailBytes = 8 << 10
	tailLines = 20
)

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

// quote returns the last lines, indented under a heading, or "" if there are none.
func (t *tail) quote(heading string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(string(t.text))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "\n" + heading + "\n  " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n  ")
}
