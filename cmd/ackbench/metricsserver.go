package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"ackbench/bench/live"
)

// resolveListenAddress completes PORT or :PORT with the loopback address.
func resolveListenAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("--metrics-listen %.60q: write PORT for this machine only, or HOST:PORT, like 9464 or 0.0.0.0:9464", address)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// serveMetrics serves board to Prometheus at address, until stop is called.
func serveMetrics(ctx context.Context, c console, address string, board *live.Board) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", board.NewHandler())
	const requestTimeout = 10 * time.Second
	server := &http.Server{Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout}
	go func() { _ = server.Serve(listener) }() // it returns when the server is closed
	c.printMessage("Serving Prometheus metrics at http://%s/metrics", listener.Addr())
	return func() { _ = server.Close() }, nil
}
