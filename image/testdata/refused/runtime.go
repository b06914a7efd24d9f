package main

func escape()    { pointer = new(int) }           // want `main.escape calls runtime.(newobject|mallocgc\w+)\n.*escapes to the heap`
func makeSlice() { slice = make([]byte, number) } // want `runtime.makeslice\n.*slice an array`
func box()       { boxed = number }               // want `runtime.convT64\n.*into an interface`
func useMap()    { number = table[1] }            // want `runtime.mapaccess.*\n.*maps need`
func send()      { channel <- 1 }                 // want `runtime.chansend1\n.*channels`
func spawn()     { go action() }                  // want `runtime.newproc\n.*goroutines`
func join()      { text += text }                 // want `runtime.concatstring2\n.*joining`
func convert()   { text = string(slice) }         // want `runtime.slicebytetostring\n.*copies`
func recovers()  { boxed = recover() }            // want `runtime.gorecover\n.*recovered`
func prints()    { print(text) }                  // want `runtime.printstring\n.*println`

func compareInterfaces() { flag = failure == other } // want `runtime.ifaceeq\n.*== on interfaces`
func assertInterface()   { failure = boxed.(error) } // want `runtime.typeAssert\n.*concrete type`

var other error

func deferInLoop() {
	for range number {
		defer action() // want `runtime.deferproc\n.*not open-coded`
	}
}
