// Command program is an ordinary program.
package main

func main() { println("hello") }
