package main

var benchCommand = command{name: "bench"}
