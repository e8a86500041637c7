package cluster

import (
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestAGroupProtocolNeedsItsFeature(t *testing.T) {
	target := &Target{Info: result.Cluster{Version: "4.1", Features: map[string]int{"group.version": 1}}}
	rows := []config.Settings{config.Defaults(), {Consumer: config.Consumer{GroupProtocol: config.ConsumerProtocol}}}
	if err := target.checkGroupProtocols(rows); err != nil {
		t.Error(err)
	}
	rows[0].GroupProtocol = config.ShareProtocol
	if err := target.checkGroupProtocols(rows); err == nil || !strings.Contains(err.Error(), "share.version=1") {
		t.Errorf("got %v", err)
	}
}
