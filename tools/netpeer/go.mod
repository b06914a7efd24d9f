module github.com/lagom-os/lagom/tools/netpeer

go 1.26.0

replace github.com/lagom-os/lagom => ../..

require (
	github.com/lagom-os/lagom v0.0.0-00010101000000-000000000000
	gvisor.dev/gvisor v0.0.0-20260224225140-573d5e7127a8
)

require (
	github.com/google/btree v1.1.2 // indirect
	golang.org/x/exp v0.0.0-20260824195058-e88cd73687aa // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/time v0.12.0 // indirect
)
