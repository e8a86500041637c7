package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"ackbench/bench/result"
)

// version is a variable so that make dist can set it with -ldflags.
var version = "0.1.0"

func newVersionCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		GroupID: groupOther,
		Short:   "print the version",
	}
	cmd.RunE = func(_ *cobra.Command, _ []string) error {
		details := []string{fmt.Sprintf("result format %d", result.Format), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if commit, isModified := readVCSRevision(); isModified {
			details = append(details, "revision "+commit+" with changes")
		} else if commit != "" {
			details = append(details, "revision "+commit)
		}
		_, err := fmt.Fprintf(c.out, "ackbench %s (%s)\n", version, strings.Join(details, ", "))
		return err
	}
	return cmd
}

// readVCSRevision returns the commit that the program was built from, or "" if the build did not record it.
func readVCSRevision() (commit string, isModified bool) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				commit = fmt.Sprintf("%.12s", setting.Value)
			case "vcs.modified":
				isModified = setting.Value == "true"
			}
		}
	}
	return commit, isModified
}

// computeBuildID identifies the code: by its commit, on any platform, or without a clean commit by the hash of the executable.
func computeBuildID() (string, error) {
	if commit, isModified := readVCSRevision(); commit != "" && !isModified {
		return version + ", revision " + commit, nil
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	executable, err := os.ReadFile(path)
	return fmt.Sprintf("%s, SHA-256 %.6x", version, sha256.Sum256(executable)), err
}
