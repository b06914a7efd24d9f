package main

import (
	"fmt"
	"unsafe"
)

var narrowStores = []func(unsafe.Pointer){storeByte, storeHalf}

func storeByte(p unsafe.Pointer)
func storeHalf(p unsafe.Pointer)

// storeAndConstant returns the addresses of storeByte, and of a constant in the text.
func storeAndConstant() (code *[3]uint32, constant *uint32)

const releaseByte, swapByte = 0x089ffc01, 0x38e1801f // STLRB R1, (R0); SWPALB R1, (R0), ZR

func examineText() (store string, dataIsWhole bool) {
	code, constant := storeAndConstant()
	switch store = fmt.Sprintf("%#x", code[2]); code[2] {
	case releaseByte:
		store = "release"
	case swapByte:
		store = "swap"
	}
	return store, *constant == releaseByte
}
