package main

import "github.com/lagom-os/lagom/image/testdata/variable"

func init() { number = len(text) } // want `main.init.0\n.*initialisers never run`

func useVariable() { number = variable.Answer }
