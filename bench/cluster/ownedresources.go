package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/result"
)

// GetOwnedResourcesPath returns the file in a run directory that holds its OwnedResources on one cluster. It exists
// only while they are not empty. clusterName may come from a saved run, so it is escaped.
func GetOwnedResourcesPath(directory, clusterName string) string {
	if clusterName == "" {
		return filepath.Join(directory, "owned.json")
	}
	return filepath.Join(directory, "owned-"+url.QueryEscape(clusterName)+".json")
}

// OwnedResources lists what a run has created on a cluster and not yet deleted. Each name is saved before its
// resource is created, so the list is complete even if the process is killed.
type OwnedResources struct {
	ClusterID        string   `json:"cluster_id"`
	Topics           []string `json:"topics"`
	Groups           []string `json:"groups"`
	TransactionalIDs []string `json:"transactional_ids"`
	// ShareGroups are those of Groups that have group configs, which outlive a group.
	ShareGroups []string `json:"share_groups,omitempty"`

	// path is empty for a list that was not loaded from a run directory.
	path string
	// inherited is set while the names are those of another process, which may have had other permissions.
	inherited bool
}

// LoadOwnedResources reads the OwnedResources on one cluster of the run runID in directory.
func LoadOwnedResources(directory, runID, clusterName string) (*OwnedResources, error) {
	o := &OwnedResources{path: GetOwnedResourcesPath(directory, clusterName)}
	data, err := os.ReadFile(o.path)
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, o); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", o.path, err)
	}
	if err := o.Inherit(o.path, runID); err != nil {
		return nil, err
	}
	return o, nil
}

// Inherit validates a list that another process wrote to source. Every name must contain runID, so that an edited
// list cannot name someone else's resource.
func (o *OwnedResources) Inherit(source, runID string) error {
	for _, name := range slices.Concat(o.Topics, o.Groups, o.TransactionalIDs) {
		if len(runID) < len("20060102-150405") || !strings.Contains(name, runID) {
			return fmt.Errorf("%s lists %q, which run %q did not create; nothing was removed", source, name, runID)
		}
	}
	o.inherited = true
	return nil
}

// IsEmpty reports whether there is nothing to delete.
func (o *OwnedResources) IsEmpty() bool {
	return len(o.Topics)+len(o.Groups)+len(o.TransactionalIDs) == 0
}

func (o *OwnedResources) save() error {
	switch {
	case o.path == "":
		return nil
	case !o.IsEmpty():
		return result.WriteJSON(o.path, o)
	}
	o.inherited = false
	if err := os.Remove(o.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Clear empties the list without deleting the resources, for a cluster that no longer exists.
func (o *OwnedResources) Clear() error {
	o.Topics, o.Groups, o.ShareGroups, o.TransactionalIDs = nil, nil, nil, nil
	return o.save()
}

// String names the resources in the list.
func (o *OwnedResources) String() string {
	var parts []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			parts = append(parts, english.PluralWord(len(names), kind, "")+" "+strings.Join(names, ", "))
		}
	}
	add("topic", o.Topics)
	add("consumer group", o.Groups)
	add("any open transaction of transactional id", o.TransactionalIDs)
	return strings.Join(parts, "; ")
}
