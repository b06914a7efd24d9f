//go:build failing

package guest

import "testing"

func TestFails(t *testing.T) { t.Error("as it should") }
