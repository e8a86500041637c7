package workloads

import "context"

// openProduce opens a workload that produces records and consumes none.
func openProduce(ctx context.Context, env *environment) (workload, error) {
	topics, err := createLoadTopics(ctx, env)
	if err != nil {
		return nil, err
	}
	return openLoadWorkload(ctx, env, topics, openNativeLoad, consumerPlan{})
}
