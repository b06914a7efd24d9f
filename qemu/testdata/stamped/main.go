// Stamped prints what the linker and the environment have given it.
package main

import (
	"fmt"
	"log"
	"time"
)

var version = "unset"

func main() {
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		log.Fatal(err)
	}
	noon := time.Date(2024, time.July, 1, 12, 0, 0, 0, time.UTC)
	const clock = "15:04 MST"
	fmt.Println(version, noon.Local().Format(clock), noon.In(tokyo).Format(clock))
}
