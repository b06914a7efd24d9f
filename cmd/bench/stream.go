//go:build linux

package main

import (
	"io"
	"os"
	"slices"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// stream copies a trial's input to standard output, in writes of some size. It reads as io.Copy does.
func stream(name trial.Name, writeSize int) (trial.Report, error) {
	size := trial.InputSizes[name]
	buffer := make([]byte, 32<<10)
	start := time.Now()
	for left := size; left > 0; {
		n, err := os.Stdin.Read(buffer[:min(left, len(buffer))])
		if err == io.EOF {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return trial.Report{}, err
		}
		for piece := range slices.Chunk(buffer[:n], writeSize) {
			if _, err := os.Stdout.Write(piece); err != nil {
				return trial.Report{}, err
			}
		}
		left -= n
	}
	return trial.Report{Value: float64(size) / 1e6 / time.Since(start).Seconds()}, nil
}
