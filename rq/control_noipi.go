//go:build control_noipi

package rq

const control = noIPIToHalted
