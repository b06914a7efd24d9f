package guest

import "os"

// Save is here for -cover to measure. The tests reach two of its three statements.
func Save(path, text string) error {
	if text == "" {
		return os.Remove(path)
	}
	return os.WriteFile(path, []byte(text), 0o666)
}
