package main

var traceCommand = command{name: "trace"}
