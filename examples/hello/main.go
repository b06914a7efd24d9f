// Hello prints where it runs. It is an ordinary Go program:
//
//	lagom run ./examples/hello
package main

import (
	"fmt"
	"runtime"
)

func main() {
	fmt.Printf("Hello from Go on %s. CPUs: %d\n", runtime.GOARCH, runtime.NumCPU())
}
