//go:build control_idlelast

package rq

const control = idleAlwaysLast
