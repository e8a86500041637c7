package shard

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/kafka"
)

// The HDR log of a long trial exceeds max.message.bytes, so it must be split into chunks.
func TestCollectReassemblesChunkedFiles(t *testing.T) {
	requireNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	requireNoError(err)
	defer cluster.Close()
	dialer, err := kafka.NewDialer(cluster.ListenAddrs(), kafka.Properties{})
	requireNoError(err)
	admin := kafka.NewAdmin(dialer)
	defer admin.Close()
	group, err := JoinGroup(t.Context(), dialer, admin, "control", Assignment{0, 1}, time.Minute, JoinRequest{SharedSettings: map[string]string{}})
	requireNoError(err)

	sourceDir, destinationDir, content := t.TempDir(), t.TempDir(), make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, name := range []string{"plan.yaml", "stray.txt"} {
		requireNoError(os.WriteFile(filepath.Join(sourceDir, name), content, 0o644))
		requireNoError(group.PublishFiles(t.Context(), sourceDir, filepath.Join(sourceDir, name)))
	}
	if err := CollectRun(t.Context(), dialer, admin, "control", destinationDir); !errors.Is(err, ErrIncomplete) {
		t.Errorf("CollectRun during the run returned %v; expected ErrIncomplete", err)
	}
	group.Leave(t.Context(), nil)
	requireNoError(CollectRun(t.Context(), dialer, admin, "control", destinationDir))
	if actual, err := os.ReadFile(filepath.Join(destinationDir, "plan.yaml")); !bytes.Equal(actual, content) {
		t.Errorf("the collected file differs: %d bytes, expected %d; error: %v", len(actual), len(content), err)
	}
	if _, err := os.Stat(filepath.Join(destinationDir, "stray.txt")); err == nil {
		t.Error("CollectRun wrote stray.txt, which does not match runFilePattern")
	}
}
