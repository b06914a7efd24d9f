// Chatter keeps the console scrolling for a fifth of a second.
package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

func main() {
	for start := time.Now(); time.Since(start) < time.Second/5; time.Sleep(time.Millisecond) {
		fmt.Println(rand.Perm(30))
	}
	fmt.Println("chatter is done")
}
