package main

func add()     { real += real }       // want `main.add\n.*floating-point`
func compare() { flag = real < 1 }    // want `main.compare\n.*floating-point`
func round()   { number = int(real) } // want `main.round\n.*floating-point`
