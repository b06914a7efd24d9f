// Pwd stands in for the command of that name, which a test of package os runs.
package main

import (
	"fmt"
	"log"
	"syscall"
)

func main() {
	dir, err := syscall.Getwd()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
