package result

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// trialFile is the content of a trial's file.
type trialFile struct {
	RunID string `json:"run_id,omitempty"`
	Trial
}

// readTrial reads the file of a finished or begun trial, and verifies that it is one of the run's measurements.
func (r *Run) readTrial(path string) (Trial, error) {
	// JSON has no NaN, so one that remains marks a missing key.
	file := trialFile{Trial: Trial{Throughput: Throughput{RecordsPerSec: math.NaN(), BytesPerSec: math.NaN()}}}
	if err := readJSON(path, &file, &file.Format); err != nil {
		return Trial{}, err
	}
	t := &file.Trial
	switch {
	case t.Number < 1 || len(t.Settings) == 0 || !slices.Contains(config.Modes, t.Mode):
		return Trial{}, fmt.Errorf("%s is damaged: it lacks a number, settings or mode", path)
	case !r.ownsTrial(&file):
		return Trial{}, fmt.Errorf("%s belongs to another run than %s", path, r.ID)
	case path != r.trialPath(t.Number, filepath.Ext(path)):
		return Trial{}, fmt.Errorf("%s is a copy of trial %d, or was renamed", path, t.Number)
	}
	if err := t.validate(); err != nil {
		return Trial{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return *t, nil
}

// ownsTrial compares run IDs. Without run_id it uses the name of the trial's topic, which contains the ID of
// the run that created it. That is unknown for an existing topic, and shard 0's ID in a run on several machines.
func (r *Run) ownsTrial(file *trialFile) bool {
	if file.RunID != "" {
		return file.RunID == r.ID
	}
	topic := file.Topic
	return topic.Name == "" || topic.Existing || len(r.Shards) > 1 || strings.Contains(topic.Name, r.ID)
}

// trialIdentity is equal for a trial and a renumbered copy of it.
type trialIdentity struct {
	startedNanos int64
	round        int
	settingsKey  string
}

func identifyTrial(t *Trial) trialIdentity {
	return trialIdentity{t.Started.UnixNano(), t.Round, t.Settings.Key()}
}
