package main

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"

	"ackbench/bench/check"
	"ackbench/bench/cluster"
	"ackbench/bench/result"
	"ackbench/report"
)

func TestReleasedRunsLoadCompletely(t *testing.T) {
	checkRoundTrip := func(t *testing.T, file string, loaded any) {
		t.Helper()
		encoded, err := json.Marshal(loaded)
		requireNoError(t, err)
		compatibilityRule{}.check(t, file, decodeUntypedJSON(t, readReleasedFile(t, file)), decodeUntypedJSON(t, encoded))
	}
	for _, directory := range listReleasedFiles(t, "runs/*") {
		t.Run(path.Base(directory), func(t *testing.T) {
			run := loadCompleteRun(t, filepath.Join(releasedDirectory, directory))
			checkRoundTrip(t, path.Join(directory, "run.json"), run)
			if len(run.Experiments) > 0 {
				return
			}
			files := listReleasedFiles(t, directory+"/trials/*.json")
			if len(run.Trials) != len(files) {
				t.Fatalf("loaded %d trials, expected %d", len(run.Trials), len(files))
			}
			for i, file := range files {
				checkRoundTrip(t, file, run.Trials[i])
			}
		})
	}
	for file, value := range map[string]any{"runs/killed/owned.json": &cluster.OwnedResources{}, "runs/killed/trials/0002.begun": &result.Trial{}} {
		requireNoError(t, json.Unmarshal(readReleasedFile(t, file), value))
		checkRoundTrip(t, file, value)
	}
}

// TestReleasedJSONKeys covers the optional keys that no released run contains.
func TestReleasedJSONKeys(t *testing.T) {
	checkReleasedLines(t, "json-keys.txt", slices.Concat(
		listJSONKeys("run", reflect.TypeFor[result.Run]()),
		listJSONKeys("trial", reflect.TypeFor[result.Trial]()),
		listJSONKeys("owned", reflect.TypeFor[cluster.OwnedResources]()),
		listJSONKeys("finding", reflect.TypeFor[check.Finding]()),
	))
}

// listJSONKeys returns the path and JSON type of each value that valueType encodes.
func listJSONKeys(path string, valueType reflect.Type) (keys []string) {
	switch kind := valueType.Kind(); {
	case valueType == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case valueType == reflect.TypeFor[[]result.Trial](): // listed once, as "trial"
		return []string{path + "[] trial"}
	case kind == reflect.Pointer:
		return listJSONKeys(path, valueType.Elem())
	case kind == reflect.Slice:
		return listJSONKeys(path+"[]", valueType.Elem())
	case kind == reflect.Map:
		return listJSONKeys(path+".*", valueType.Elem())
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(valueType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				keys = append(keys, listJSONKeys(path+"."+name, field.Type)...)
			}
		}
		return keys
	default: // int32, int64 and uint64 are one JSON type
		return []string{path + " " + strings.TrimPrefix(strings.TrimRight(kind.String(), "0123456789"), "u")}
	}
}

func TestReleasedEnumeratedValues(t *testing.T) {
	for expected, constants := range map[string][]any{
		"acks=0 acks=1 acks=all idempotent transactional": {config.ModeAcksNone, config.ModeAcksLeader, config.ModeAcksAll, config.ModeIdempotent, config.ModeTransactional},
		"held broken inconclusive":                        {result.Held, result.Broken, result.Inconclusive},
		"scouting probing confirming widening":            {result.MeasuringPeak, result.Probing, result.Confirming, result.ScalingClients},
		"yes tight no unknown":                            {result.Fits, result.FitsTightly, result.DoesNotFit, result.MayFit},
		"confirmed refuted inconclusive":                  {result.Confirmed, result.Refuted, result.Undecided},
		"producer consumer":                               {result.ProducerSide, result.ConsumerSide},
		"lost duplicated":                                 {result.Lost, result.Duplicated},
		"ack end_to_end commit":                           {result.AckTag, result.EndToEndTag, result.CommitTag},
		"better worse same inconclusive":                  {report.Better, report.Worse, report.Same, report.Inconclusive},
		"ok failed limited risk":                          {check.Passed, check.Failed, check.Limited, check.Risky},
		"latency throughput errors quota readers client max-rate": {
			result.LatencyLimit, result.ThroughputLimit, result.ErrorLimit, result.QuotaLimit, result.ConsumerLimit, result.ClientLimit, result.MaxRateLimit,
		},
		"generator-bound not-sustained readers-behind throttled unsettled few-samples shared-machine": {
			result.GeneratorBound, result.NotSustained, result.ConsumersBehind, result.Throttled, result.NoSteadyState, result.FewSamples, result.SharedMachine,
		},
		"records-failed unverified uneven-cluster restricted shard-missing setting-ignored proxied": {
			result.RecordsFailed, result.Unverified, result.UnevenCluster, result.Restricted, result.ShardMissing, result.SettingIgnored, result.Proxied,
		},
	} {
		if actual := strings.TrimSpace(fmt.Sprintln(constants...)); actual != expected {
			t.Errorf("the values of %T are %q, released as %q", constants[0], actual, expected)
		}
	}
}
