// Hostname stands in for the command of that name, which a test of package os runs.
package main

import (
	"fmt"
	"log"
	"os"
)

func main() {
	name, err := os.Hostname()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(name)
}
