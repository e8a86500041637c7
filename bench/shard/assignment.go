package shard

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxShards limits N in --shard i/N.
const maxShards = 256

// Assignment identifies one shard of a run: shard Index of Count.
type Assignment struct{ Index, Count int }

// ParseAssignment parses the value of --shard, "i/N".
func ParseAssignment(text string) (Assignment, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(strings.TrimSpace(index))
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	if indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return Assignment{}, fmt.Errorf("--shard %s: write i/N with i from 0 to N-1 and N up to %d, like 0/3", text, maxShards)
	}
	return Assignment{i, n}, nil
}

// RecordShare returns this shard's portion of total records. The portions sum to total and differ by at most 1.
func (a Assignment) RecordShare(total int64) int64 {
	return (total + int64(a.Count-1-a.Index)) / int64(a.Count)
}

var runIDPattern = regexp.MustCompile(`^[\w.-]{1,80}$`)

// ControlTopicName returns the name of the topic through which the shards of runID coordinate.
func ControlTopicName(prefix, runID string) (string, error) {
	if !runIDPattern.MatchString(runID) {
		return "", errors.New("--run-id: write up to 80 letters, digits, dots, dashes and underscores")
	}
	return prefix + controlInfix + runID, nil
}

const controlInfix = "control-"

// ExtractTopicPrefix returns the prefix from which ControlTopicName built topic.
func ExtractTopicPrefix(topic, runID string) string {
	return strings.TrimSuffix(topic, controlInfix+runID)
}
