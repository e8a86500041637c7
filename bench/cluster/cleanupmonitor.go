package cluster

import (
	"context"
	"sync"
	"time"
)

// ResourceLocations says where a command's resources on a cluster are recorded. Any field may be empty.
type ResourceLocations struct {
	// Directory is the run directory that holds owned.json, and RunID the id of the run in it.
	Directory, RunID string
	// ClusterNames are the clusters whose resources Directory lists. The only cluster of a run has an empty name.
	ClusterNames []string
	// ControlTopic is the control topic of a sharded run.
	ControlTopic string
	// Bootstrap is the cluster's addresses, where Directory does not supply them.
	Bootstrap []string
}

// CleanupMonitor collects one command's ResourceLocations through the context, so that the command can name the
// remaining resources on every exit path, a forced exit included. It is safe for concurrent use.
type CleanupMonitor struct {
	log func(message string)

	mu        sync.Mutex
	locations ResourceLocations
}

type monitorKey struct{}

// WithCleanupMonitor returns a context that carries a new CleanupMonitor, which passes the messages of LogIfSlow to log.
func WithCleanupMonitor(ctx context.Context, log func(message string)) (context.Context, *CleanupMonitor) {
	m := &CleanupMonitor{log: log}
	return context.WithValue(ctx, monitorKey{}, m), m
}

// Locations returns the locations that have been tracked so far.
func (m *CleanupMonitor) Locations() ResourceLocations {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.locations
}

// TrackLocations applies update to the ResourceLocations of the CleanupMonitor in ctx, if there is one.
func TrackLocations(ctx context.Context, update func(*ResourceLocations)) {
	if m, ok := ctx.Value(monitorKey{}).(*CleanupMonitor); ok {
		m.mu.Lock()
		defer m.mu.Unlock()
		update(&m.locations)
	}
}

// logDelay is longer than a cleanup step takes on a healthy cluster.
const logDelay = 1500 * time.Millisecond

// LogIfSlow logs message to the CleanupMonitor in ctx, if there is one, unless stop is called within logDelay.
// It logs from another goroutine, so a blocked stderr does not block cleanup.
func LogIfSlow(ctx context.Context, message string) (stop func() bool) {
	return time.AfterFunc(logDelay, func() {
		if m, ok := ctx.Value(monitorKey{}).(*CleanupMonitor); ok {
			m.log(message)
		}
	}).Stop
}
