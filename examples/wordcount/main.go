// Wordcount counts the lines, words and bytes of every file under the paths that
// it is given, or of its standard input. On Lagom, the files are those that -add
// has packed:
//
//	lagom run -add docs ./examples/wordcount docs
//	lagom run ./examples/wordcount < LICENSE
package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) == 1 {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			log.Fatal(err)
		}
		report("-", text)
	}
	for _, root := range os.Args[1:] {
		if err := filepath.WalkDir(root, visit); err != nil {
			log.Fatal(err)
		}
	}
}

func visit(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	text, err := os.ReadFile(path)
	if err == nil {
		report(path, text)
	}
	return err
}

func report(name string, text []byte) {
	fmt.Printf("%7d %7d %7d %s\n", bytes.Count(text, []byte("\n")), len(bytes.Fields(text)), len(text), name)
}
