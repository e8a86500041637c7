package brokermetrics

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"ackbench/bench/result"
)

const (
	maxResponseBytes = 128 << 20
	// maxFastReadTime is the longest read that can be made between slices, and every second.
	maxFastReadTime = 100 * time.Millisecond
	// A read of a fast endpoint delays the next slice by at most fastTimeout.
	fastTimeout, slowTimeout = 300 * time.Millisecond, 30 * time.Second
	// maxSampleAge is how long the sample that ends one slice can begin the next.
	maxSampleAge = 20 * time.Millisecond
	// After maxFailureCount consecutive failures, an endpoint is not read for retryBackoff.
	maxFailureCount, retryBackoff = 3, 5 * time.Second
)

// An endpoint is one broker's Jolokia agent or Prometheus exporter.
type endpoint struct {
	// url may hold credentials. Only its Host may appear in a message.
	url       *url.URL
	client    *http.Client
	isJolokia bool
	brokerID  int32
	// readTime is the shortest time that a read took before the load.
	readTime time.Duration

	mu           sync.Mutex
	last         sample
	lastEnded    time.Time
	failureCount int
}

// A sample is the result of one read.
type sample struct {
	at       time.Time
	counters result.BrokerCounters
	err      error
}

// open detects the endpoint's protocol and measures its readTime.
func (e *endpoint) open(ctx context.Context) (s scrape, err error) {
	body, err := e.sendRequest(ctx, slowTimeout, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	e.isJolokia, e.readTime = jsontext.Value(body).IsValid(), slowTimeout
	const maxWarmupTime = 3 * time.Second // an agent's first reads load and compile its classes
	for start := time.Now(); err == nil && e.isSlow() && time.Since(start) < maxWarmupTime; {
		readStart := time.Now()
		s, err = e.fetchScrape(ctx, slowTimeout)
		e.readTime = min(e.readTime, time.Since(readStart))
	}
	if err == nil && len(computeCounters(s)) == 0 {
		err = errors.New("its response has none of a broker's metrics")
	}
	return s, err
}

func (e *endpoint) isSlow() bool { return e.readTime > maxFastReadTime }

// readSample reads the counters, unless the last read ended less than maxAge ago.
func (e *endpoint) readSample(ctx context.Context, maxAge time.Duration) sample {
	e.mu.Lock()
	defer e.mu.Unlock()
	if age := time.Since(e.lastEnded); age < maxAge || e.failureCount >= maxFailureCount && age < retryBackoff {
		return e.last
	}
	timeout := fastTimeout
	if e.isSlow() {
		timeout = slowTimeout
	}
	start := time.Now()
	s, err := e.fetchScrape(ctx, timeout)
	e.last, e.lastEnded = sample{err: err}, time.Now()
	if e.failureCount++; err == nil {
		// A read that waited for a paused broker has its values from the end of the wait.
		e.last.at, e.last.counters, e.failureCount = e.lastEnded.Add(-min(e.readTime, time.Since(start))/2), computeCounters(s), 0
	}
	return e.last
}

func (e *endpoint) fetchScrape(ctx context.Context, timeout time.Duration) (scrape, error) {
	if e.isJolokia {
		_, request := getBulkRead()
		body, err := e.sendRequest(ctx, timeout, http.MethodPost, request)
		if err != nil {
			return nil, err
		}
		return parseJolokia(body)
	}
	body, err := e.sendRequest(ctx, timeout, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	return parsePrometheus(body)
}

// sendRequest returns the body of the response. Its errors contain neither the URL nor text from the server.
func (e *endpoint) sendRequest(ctx context.Context, timeout time.Duration, method string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its URL is invalid")
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, describeTransportError(err, timeout)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, fmt.Errorf("it responded with HTTP status %d %s", status, http.StatusText(status))
	}
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err != nil {
		return nil, describeTransportError(err, timeout)
	}
	return body, nil
}

func describeTransportError(err error, timeout time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not respond within %v", timeout)
	} else if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("its response exceeds %d MiB", maxResponseBytes>>20)
	} else if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	} else if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause.Err
	}
	return errors.New("its response is incomplete, or is not HTTP")
}
