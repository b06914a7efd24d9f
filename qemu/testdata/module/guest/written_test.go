package guest

import (
	"os"
	"testing"
)

func TestSave(t *testing.T) {
	for _, dir := range []string{t.TempDir(), t.ArtifactDir()} {
		if err := Save(dir+"/saved", "text"); err != nil {
			t.Error(err)
		}
		if text, err := os.ReadFile(dir + "/saved"); string(text) != "text" {
			t.Errorf("read %q: %v", text, err)
		}
	}
}
