package guest

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestRunsOnLagom(t *testing.T) {
	if _, err := os.Stat("/usr/bin"); err == nil {
		t.Error("this is Linux")
	}
	t.Log(os.Getenv("GREETING"), "from", runtime.GOARCH)
}

func TestFiles(t *testing.T) {
	for path, want := range map[string]string{"guest_test.go": "package", "testdata/own.txt": "own", "../testdata/shared.txt": "shared"} {
		if text, err := os.ReadFile(path); !strings.HasPrefix(string(text), want) {
			t.Errorf("%s holds %q: %v", path, text, err)
		}
	}
}

func TestTimeZones(t *testing.T) {
	if _, err := time.LoadLocation("Europe/Stockholm"); err != nil {
		t.Error(err)
	}
}

func BenchmarkNothing(b *testing.B) {
	for b.Loop() {
	}
}
