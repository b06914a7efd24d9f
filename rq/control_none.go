//go:build !control_dropwake && !control_idlelast && !control_noipi

package rq

const control = noControl
