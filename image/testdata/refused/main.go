// Command refused breaks every rule of the dialect. Each line that the check
// must blame has a comment with a pattern for its report.
package main

func start()
func callsRuntime()

func main() {}

var all = [...]func(){
	escape, makeSlice, box, useMap, send, spawn, join, convert,
	compareInterfaces, assertInterface, deferInLoop, recovers, prints,
	add, compare, round, useVariable,
	format, formatAgain, inlined, systemCall, takeAddress, throughItab, useTables, callsRuntime,
}

var (
	number  int
	real    float64
	text    string
	flag    bool
	pointer *int
	slice   []byte
	boxed   any
	failure error
	table   map[int]int
	channel chan int
	action  func()
)
