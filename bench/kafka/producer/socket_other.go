//go:build !linux

package producer

func newTCPSocket(s vectoredSocket) socket { return s }
