package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/disk"
)

const (
	// minFreeDiskBytes is what a short trial at the maximum rate can write with replication factor 3.
	minFreeDiskBytes = 3 * humanize.GByte

	dataDirPrefix = "cluster-"
	// ownerLockFile is locked by the process that owns the data directory. The operating system releases the lock when
	// that process exits.
	ownerLockFile = "owner.lock"
)

// ensureCacheDir creates and returns a directory under os.UserCacheDir. Broker data is stored there too, because the
// temporary directory is often a tmpfs, which would fill RAM and inflate the results.
func ensureCacheDir(name string) (string, error) {
	path, err := os.UserCacheDir()
	if err == nil {
		path = filepath.Join(path, "ackbench", name)
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("local Kafka has no cache directory (%w): set %s to a writable directory", err, getCacheEnvVar())
	}
	return path, nil
}

// getCacheEnvVar returns the name of the environment variable that os.UserCacheDir reads.
func getCacheEnvVar() string {
	return cmp.Or(map[string]string{"darwin": "HOME", "windows": "LocalAppData"}[runtime.GOOS], "XDG_CACHE_HOME")
}

// dataDir is one cluster's data directory.
type dataDir struct {
	path      string
	ownerLock *flock.Flock
}

// createDataDir removes abandoned data directories, then creates and locks a new one.
func createDataDir() (*dataDir, error) {
	root, err := ensureCacheDir("data")
	if err != nil {
		return nil, err
	}
	// This lock prevents another process from removing the new directory before its ownerLock is held.
	lock := flock.New(filepath.Join(root, "claim.lock"))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("locking the local clusters' directory: %w", err)
	}
	defer func() { _ = lock.Unlock() }()

	removeAbandonedDataDirs(root)
	if err := requireFreeDisk(root, minFreeDiskBytes); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(root, dataDirPrefix)
	if err != nil {
		return nil, fmt.Errorf("creating the local cluster's directory: %w", err)
	}
	d := newDataDir(path)
	return d, d.ownerLock.Lock()
}

func newDataDir(path string) *dataDir {
	return &dataDir{path: path, ownerLock: flock.New(filepath.Join(path, ownerLockFile))}
}

// removeAbandonedDataDirs removes the data directories whose ownerLock is free. It ignores errors, which must not
// prevent a start.
func removeAbandonedDataDirs(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), dataDirPrefix) {
			continue
		}
		d := newDataDir(filepath.Join(root, entry.Name()))
		if abandoned, _ := d.ownerLock.TryLock(); abandoned {
			_ = d.remove()
		}
	}
}

// remove unlocks first, because Windows cannot delete an open file.
func (d *dataDir) remove() error {
	return errors.Join(d.ownerLock.Unlock(), os.RemoveAll(d.path))
}

func requireFreeDisk(path string, minBytes uint64) error {
	free, err := getFreeDiskBytes(path)
	if err == nil && free < minBytes {
		return fmt.Errorf("local Kafka needs at least %s of disk and %s has %s free: free some space, or set %s to a directory on a larger disk",
			humanize.Bytes(minBytes), path, humanize.Bytes(free), getCacheEnvVar())
	}
	return err
}

func getFreeDiskBytes(path string) (uint64, error) {
	usage, err := disk.Usage(path)
	if err != nil {
		return 0, fmt.Errorf("measuring the free disk space in %s: %w", path, err)
	}
	return usage.Free, nil
}
