//go:build unix

package local

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const java25Script = `echo 'openjdk version "25.0.3" 2026-04-21 LTS' >&2`

// setUpFakePrograms replaces PATH with a directory of the given shell scripts, and uses an empty cache directory.
func setUpFakePrograms(t *testing.T, programs map[string]string) {
	t.Helper()
	home := t.TempDir()
	for name, value := range map[string]string{"PATH": home, "HOME": home, "XDG_CACHE_HOME": "", "JAVA_HOME": "", "KAFKA_HOME": ""} {
		t.Setenv(name, value)
	}
	for name, script := range programs {
		requireNoError(t, os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
}

func TestStartReportsMissingDependency(t *testing.T) {
	failing := func(message string) map[string]string {
		return map[string]string{"java": java25Script, "mvn": "/bin/mkdir -p target/dependency; echo '[ERROR] " + message + " -> [Help 1]'; exit 1"}
	}
	for name, c := range map[string]struct {
		programs map[string]string
		expected []string
	}{
		"no Java":     {nil, []string{"not found", "install Java 25"}},
		"broken Java": {map[string]string{"java": "exit 1"}, []string{"does not run", "install Java 25"}},
		"old Java":    {map[string]string{"java": `echo 'java version "1.8.0_402"' >&2`}, []string{"is Java 8", "install Java 25"}},
		"Java 21":     {map[string]string{"java": `echo 'openjdk version "21.0.8" 2025-07-15 LTS' >&2`}, []string{"is Java 21", "install Java 25"}},
		"no Maven":    {map[string]string{"java": java25Script}, []string{"install Maven", "KAFKA_HOME"}},
		"no release":  {failing("Could not find artifact org.apache.kafka:kafka_2.13:jar:4.4.0"), []string{"there is no Kafka 4.4.0"}},
		"no network":  {failing("No route to https://me:secret@mirror.invalid"), []string{"(No route to https://mirror.invalid)", "check the network"}},
	} {
		t.Run(name, func(t *testing.T) {
			setUpFakePrograms(t, c.programs)
			for range 2 { // a failed download must not be cached as complete
				_, err := Start(t.Context(), Config{})
				requireErrorContains(t, err, c.expected...)
			}
		})
	}
}

func TestJarsAreDownloadedOnce(t *testing.T) {
	setUpFakePrograms(t, map[string]string{"java": java25Script, "mvn": `echo run >>"$HOME/runs"; /bin/mkdir -p target/dependency`})
	var installing sync.WaitGroup
	for range 3 {
		installing.Go(func() {
			if kafka, err := ensureInstallation(t.Context(), "3.9.2", serverProfile, func(string) {}); err != nil || !pathExists(kafka.jarDir) {
				t.Errorf("got %+v, %v", kafka, err)
			}
		})
	}
	installing.Wait()
	if runs, err := os.ReadFile(filepath.Join(os.Getenv("HOME"), "runs")); string(runs) != "run\n" {
		t.Errorf("Maven's runs: %q, %v", runs, err)
	}
}

func TestMetricsAgentIsOptionalWithoutMaven(t *testing.T) {
	setUpFakePrograms(t, nil)
	var lastMessage string
	if path := ensureMetricsAgent(t.Context(), func(message string) { lastMessage = message }); path != "" || !strings.Contains(lastMessage, "--broker-metrics off") {
		t.Errorf("got the agent %q and the message %q", path, lastMessage)
	}
}

func TestKafkaHome(t *testing.T) {
	setUpFakePrograms(t, map[string]string{"java": java25Script})
	home := t.TempDir()
	t.Setenv("KAFKA_HOME", home)
	find := func(version string) (installation, error) {
		return ensureInstallation(t.Context(), version, serverProfile, nil)
	}

	_, err := find("")
	requireErrorContains(t, err, "KAFKA_HOME", "has no libs/kafka_2.13")

	requireNoError(t, os.Mkdir(filepath.Join(home, "libs"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(home, "libs", "kafka_2.12-3.8.1.jar"), nil, 0o600))
	for _, version := range []string{"", "3.8.1"} {
		if kafka, err := find(version); err != nil || kafka.version != "3.8.1" {
			t.Errorf("version %q: got %+v, %v", version, kafka, err)
		}
	}
	_, err = find("4.4.0")
	requireErrorContains(t, err, "holds Kafka 3.8.1, not 4.4.0", "unset KAFKA_HOME")
}
