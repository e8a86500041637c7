package analysis

// HasCommitPeriod reports whether the row's trials saved the time between their commits.
func (r *Row) HasCommitPeriod() bool { return r.Merged.Latency.CommitPeriod != nil }

// GetCommitPeriod returns the mean time between two commits of one producer, in ms. It requires HasCommitPeriod.
func (r *Row) GetCommitPeriod() float64 { return r.Merged.Latency.CommitPeriod.Mean }
