package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The entries of a run directory.
const (
	RunFile   = "run.json"
	TrialsDir = "trials"
)

// LogPath returns the path of a trial's HDR log, which has one interval per second.
func (r *Run) LogPath(trial int) string { return r.trialPath(trial, ".hlog") }

// SummaryPath returns the path of a finished trial's JSON file.
func (r *Run) SummaryPath(trial int) string { return r.trialPath(trial, ".json") }

func (r *Run) trialPath(trial int, extension string) string {
	return filepath.Join(r.Dir, TrialsDir, fmt.Sprintf("%04d%s", trial, extension))
}

// Save writes RunFile, which excludes the trials.
func (r *Run) Save() error {
	if err := os.MkdirAll(filepath.Join(r.Dir, TrialsDir), 0o755); err != nil {
		return err
	}
	header := *r
	header.Format, header.Trials, header.Unfinished = Format, nil, nil
	return WriteJSON(filepath.Join(r.Dir, RunFile), header)
}

// AddTrial saves a finished trial and appends it to the run.
func (r *Run) AddTrial(t Trial) error {
	t.Format = Format
	if err := WriteJSON(r.SummaryPath(t.Number), trialFile{r.ID, t}); err != nil {
		return err
	}
	r.Trials = append(r.Trials, t)
	r.Unfinished = slices.DeleteFunc(r.Unfinished, t.supersedes)
	_ = os.Remove(r.trialPath(t.Number, begunExtension)) // if it stays, the finished trial supersedes it
	return nil
}

// WriteJSON saves value at path, as WriteFile does.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

// WriteFile replaces path atomically: after a crash it holds the old content or the new.
func WriteFile(path string, data []byte) error {
	f, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// Load reads the run in dir. A trial file that is unreadable, a copy, from another run or inconsistent is
// omitted, and reported in skipped.
func Load(dir string) (run *Run, skipped []error, err error) {
	run = &Run{Dir: dir}
	err = readJSON(filepath.Join(dir, RunFile), run, &run.Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s is not a saved run: it has no %s; name a directory that ackbench run wrote", dir, RunFile)
	} else if err != nil {
		return nil, nil, err
	}
	files, err := os.ReadDir(filepath.Join(dir, TrialsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	// Archives made on macOS add a hidden "._" AppleDouble file for each file.
	files = slices.DeleteFunc(files, func(file fs.DirEntry) bool {
		extension := filepath.Ext(file.Name())
		return extension != ".json" && extension != begunExtension || strings.HasPrefix(file.Name(), ".")
	})
	trials, errs := make([]Trial, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			trials[i], errs[i] = run.readTrial(filepath.Join(dir, TrialsDir, file.Name()))
			return nil
		})
	}
	_ = group.Wait()
	var begun []Trial
	numbers := map[trialIdentity]int{}
	for i, t := range trials {
		if errs[i] != nil {
			skipped = append(skipped, errs[i])
		} else if filepath.Ext(files[i].Name()) == begunExtension {
			begun = append(begun, t)
		} else if original, seen := numbers[identifyTrial(&t)]; seen && !t.Started.IsZero() {
			skipped = append(skipped, fmt.Errorf("%s is a copy of trial %d", run.SummaryPath(t.Number), original))
		} else {
			numbers[identifyTrial(&t)] = t.Number
			run.Trials = append(run.Trials, t)
		}
	}
	slices.SortFunc(run.Trials, func(a, b Trial) int { return a.Number - b.Number })
	for _, t := range begun {
		if !slices.ContainsFunc(run.Trials, func(finished Trial) bool { return finished.supersedes(t) }) {
			run.recoverUnfinished(t)
		}
	}
	return run, skipped, nil
}

// readJSON checks format, a field of destination, before any decoding error: a newer file may not fit this build's
// types.
func readJSON(path string, destination any, format *int) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	switch err := json.Unmarshal(data, destination); {
	case *format > Format:
		return fmt.Errorf("%s has format %d and this ackbench reads up to %d: upgrade ackbench", path, *format, Format)
	case err != nil:
		return fmt.Errorf("%s is truncated or damaged: %w", path, err)
	case *format < 1:
		return fmt.Errorf("%s has no format version, so ackbench did not write it", path)
	}
	return nil
}
