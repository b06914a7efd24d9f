package main

import (
	"fmt"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A stepBar shows progress on stderr: a bar at a terminal, and otherwise a line for each step.
type stepBar struct{ bar *progressbar.ProgressBar }

func (s *stepBar) show(done, total int, step string) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s\n", done+1, total, step)
		return
	}
	if s.bar == nil {
		// The steps differ too much in length for a prediction.
		s.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	s.bar.Describe(step)
	s.bar.Set(done)
}

func (s *stepBar) clear() {
	if s.bar != nil {
		s.bar.Clear()
	}
}
