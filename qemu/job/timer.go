package job

import (
	"context"
	"time"
)

// After returns a channel that is closed once the process has run for d. If ctx
// ends first, it never is.
func After(ctx context.Context, d time.Duration) <-chan struct{} {
	done := make(chan struct{})
	start, stoppedBefore := time.Now(), Stopped()
	go func() {
		for left := d; left > 0; {
			select {
			case <-time.After(left):
			case <-ctx.Done():
				return
			}
			stopped := Stopped() - stoppedBefore
			left = d + stopped - time.Since(start)
		}
		close(done)
	}()
	return done
}
