package main

var flashCommand = command{name: "flash"}
