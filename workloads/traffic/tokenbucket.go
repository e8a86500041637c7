package traffic

import (
	"math"

	"ackbench/bench/audit"
)

// tokenBucket keeps a producer under --max-rate, even while it catches up.
type tokenBucket struct {
	tokensPerMicro, tokens float64
	refilledAt             audit.Micros
}

// refill returns the tokens that are available at now. Call spendTokens with those that were used.
func (b *tokenBucket) refill(now audit.Micros) int64 {
	const maxBurstMicros = 50_000
	b.tokens = min(b.tokens+float64(now-b.refilledAt)*b.tokensPerMicro, 2+maxBurstMicros*b.tokensPerMicro)
	b.refilledAt = now
	return int64(b.tokens)
}

// spendTokens removes tokens, and returns when the next one is available.
func (b *tokenBucket) spendTokens(tokens int64) audit.Micros {
	b.tokens -= float64(tokens)
	return b.refilledAt + audit.Micros(math.Ceil(max(0, 1-b.tokens)/b.tokensPerMicro))
}
