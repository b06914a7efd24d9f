//go:build control_dropwake

package rq

const control = dropWakeUps
