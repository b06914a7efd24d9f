package main

var imageCommand = command{name: "image"}
