package main

import "unsafe"

var narrowStores []func(unsafe.Pointer)

// examineText has nothing to find: on amd64 every atomic store is an XCHG.
func examineText() (store string, dataIsWhole bool) { return "", false }
