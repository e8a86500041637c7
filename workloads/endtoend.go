package workloads

import "context"

// openEndToEnd opens a workload whose consumer groups each consume every record as it is produced.
func openEndToEnd(ctx context.Context, env *environment) (workload, error) {
	topics, err := createLoadTopics(ctx, env)
	if err != nil {
		return nil, err
	}
	return openLoadWorkload(ctx, env, topics, openNativeLoad, newConsumerPlan(env.Settings))
}
