package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"ackbench/bench/cluster"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

const (
	// planFile is the file in a run directory with the plan that repeats the run.
	planFile                = "plan.yaml"
	lockFile                = ".lock"
	defaultResultsDirectory = "results"
)

// ErrDirectoryNotEmpty means that a directory holds a run, or files that a run would overwrite.
var ErrDirectoryNotEmpty = errors.New("choose another --out, or add --resume to finish the run that is there")

// RunDirectory is the directory in which a run is saved. It is locked until Close.
type RunDirectory struct {
	Run *result.Run

	// trialErrors has an error for each trial file of an earlier run that could not be read.
	trialErrors []error
	// formatCommand, if set, returns the command line that repeats the run.
	formatCommand func(*plan.Plan) []string
	lock          *flock.Flock
	// isNewRun is set if the directory held no run, and wasCreated if it did not exist.
	isNewRun, wasCreated bool
}

// CreateRunDirectory locks path for a new run. If path is empty, it creates a directory under results.
func CreateRunDirectory(path, version string) (*RunDirectory, error) {
	startTime := time.Now()
	runID := startTime.Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:4])
	if path == "" {
		path = filepath.Join(defaultResultsDirectory, runID)
	}
	_, statErr := os.Stat(path)
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, newUnwritableError(path, err)
	}
	d := &RunDirectory{Run: &result.Run{ID: runID, Version: version, Started: startTime, Dir: path}, wasCreated: statErr != nil}
	if err := d.acquireLock(); err != nil {
		return nil, err
	}
	for _, name := range []string{result.RunFile, result.TrialsDir, planFile, "report.html", "comparison.html", "plots"} {
		if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
			_ = d.Close()
			return nil, fmt.Errorf("%s already holds %s: %w", path, name, ErrDirectoryNotEmpty)
		}
	}
	d.isNewRun = true
	return d, nil
}

// openRunDirectory loads and locks the directory of an earlier run.
func openRunDirectory(path string) (*RunDirectory, error) {
	run, trialErrors, err := result.Load(path)
	if err != nil {
		return nil, err
	}
	d := &RunDirectory{Run: run, trialErrors: trialErrors}
	return d, d.acquireLock()
}

func (d *RunDirectory) acquireLock() error {
	d.lock = flock.New(filepath.Join(d.Run.Dir, lockFile))
	if locked, err := d.lock.TryLock(); err != nil {
		return newUnwritableError(d.Run.Dir, err)
	} else if !locked {
		return fmt.Errorf("another ackbench is using %s: wait for it to end, or choose another --out", d.Run.Dir)
	}
	return nil
}

// IsBeingWritten reports whether a running process holds the lock of a run directory. It creates no file.
func IsBeingWritten(path string) bool {
	lock := flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryRLock()
	return !isFree && err == nil
}

func newUnwritableError(path string, cause error) error {
	return fmt.Errorf("cannot write results to %s (%w): name a writable directory with --out", path, cause)
}

// save writes p and the run's top-level file.
func (d *RunDirectory) save(p *plan.Plan) error {
	if d.formatCommand != nil {
		d.Run.Command = d.formatCommand(p)
	}
	text, err := p.EncodeYAML()
	if err != nil {
		return err
	}
	if err := result.WriteFile(filepath.Join(d.Run.Dir, planFile), text); err != nil {
		return err
	}
	return d.Run.Save()
}

func (d *RunDirectory) loadOwnedResources(clusterName string) (*cluster.OwnedResources, error) {
	return cluster.LoadOwnedResources(d.Run.Dir, d.Run.ID, clusterName)
}

// trackOwnedResources tells the cluster.CleanupMonitor in ctx that this directory lists resources on its
// clusters, except the local ones, which are deleted with their data.
func (d *RunDirectory) trackOwnedResources(ctx context.Context) {
	var names []string
	for _, c := range d.Run.ListClusters() {
		if !c.Local {
			names = append(names, c.Name)
		}
	}
	cluster.TrackLocations(ctx, func(locations *cluster.ResourceLocations) {
		locations.Directory, locations.RunID, locations.ClusterNames = d.Run.Dir, d.Run.ID, names
	})
}

// hasResults reports whether there is anything to report.
func (d *RunDirectory) hasResults() bool {
	return len(d.Run.Trials)+len(d.Run.Unfinished)+len(d.Run.Experiments) > 0
}

// Close releases the lock. It deletes a new run that has no results and owns nothing on the cluster, so that the
// same command can be retried.
func (d *RunDirectory) Close() error {
	path := d.Run.Dir
	err := errors.Join(d.lock.Unlock(), os.Remove(d.lock.Path()))
	ownsResources := slices.ContainsFunc(d.Run.ListClusters(), func(c result.Cluster) bool {
		_, statErr := os.Stat(cluster.GetOwnedResourcesPath(path, c.Name))
		return !errors.Is(statErr, fs.ErrNotExist)
	})
	if d.isNewRun && !d.hasResults() && !ownsResources {
		for _, name := range []string{result.RunFile, result.TrialsDir, planFile} {
			_ = os.Remove(filepath.Join(path, name))
		}
		if d.wasCreated {
			_ = os.Remove(path)
		}
	}
	return err
}
