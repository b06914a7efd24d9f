// Gencalls writes what must not drift from the system calls: the names of all of
// Linux's, so that the kernel can name one that it does not support, and the
// page that lists those that it does. Run it in kernel/linux.
//
// The page's headings are the comments in the table of calls, and its rows are
// the handlers' own comments, each of which begins with a call's signature.
package main

import (
	"log"
	"os"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the text of each file, by its path from kernel/linux.
func generate() (map[string]string, error) {
	amd64, err := linuxCalls("amd64")
	if err != nil {
		return nil, err
	}
	arm64, err := linuxCalls("arm64")
	if err != nil {
		return nil, err
	}
	sections, err := readTable(".")
	if err != nil {
		return nil, err
	}
	text, err := page(sections, arm64)
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"names_amd64.go":         namesFile(amd64),
		"names_arm64.go":         namesFile(arm64),
		"../../docs/syscalls.md": text,
	}, nil
}
