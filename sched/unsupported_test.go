//go:build !linux

package sched

import (
	"errors"
	"testing"
	"time"
)

func TestEverythingIsUnsupported(t *testing.T) {
	_, cpusErr := AllowedCPUs()
	_, usageErr := ThreadUsage()
	for name, err := range map[string]error{
		"Run":         Run(func() { t.Error("the function ran") }),
		"AllowedCPUs": cpusErr,
		"ThreadUsage": usageErr,
		"SleepUntil":  SleepUntil(time.Now()),
	} {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v, want ErrUnsupported", name, err)
		}
	}
}
