//go:build signalled

package guest

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"
	"testing"
)

func TestAwaitsTermination(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGTERM)
	defer stop()
	fmt.Println("ready")
	<-ctx.Done()
	fmt.Println(context.Cause(ctx))
}
