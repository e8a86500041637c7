package fault

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/config"
)

func TestInjectRecoversClusterAfterPanic(t *testing.T) {
	fake, err := kfake.NewCluster(kfake.SeedTopics(1, "topic"))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	cluster, err := Connect(fake.ListenAddrs()...)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	recovered := false
	panicking := Fault{injectFault: func(_ context.Context, ic *InjectionContext) (string, error) {
		ic.undo = func(context.Context) error {
			recovered = true
			return nil
		}
		panic("injected")
	}}
	defer func() {
		if cause := recover(); cause == nil || !recovered {
			t.Errorf("panic %v, recovered %v; expected a panic after recovery", cause, recovered)
		}
	}()
	_, _ = panicking.Inject(t.Context(), InjectionContext{Cluster: cluster, Topics: []string{"topic"}, LoadEndTime: time.Now().Add(time.Minute), OnInject: func() {}})
}

func TestEveryFaultHasOneImplementation(t *testing.T) {
	implements := func(f Fault, descriptor config.FaultDescriptor) bool {
		return f.Name == descriptor.Name && f.injectFault != nil
	}
	if !slices.EqualFunc(All, config.Faults, implements) {
		t.Errorf("the implementations are %v, expected one for each of %v, in that order", All, config.Faults)
	}
}
