package traffic

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"ackbench/bench/config"
)

// KeyPrefix starts every generated key, so that compaction never replaces an application's record with a generated one.
const KeyPrefix = "ackb~"

// newKey returns the key with number 0, or nil without keys. Numbers are padded with zeros, so all keys have its size.
func newKey(s config.Settings) []byte {
	if s.Keys == config.NoKeys {
		return nil
	}
	return []byte(KeyPrefix + strings.Repeat("0", max(countDigits(int64(s.KeyCount-1)), s.KeySize-len(KeyPrefix))))
}

// setKeyNumber overwrites the number of a key from newKey.
func setKeyNumber(key []byte, number uint32) {
	const maxDigits = 10
	for i, first := len(key)-1, max(len(KeyPrefix), len(key)-maxDigits); i >= first; i-- {
		key[i] = '0' + byte(number%10)
		number /= 10
	}
}

// newKeySampler returns a function that draws a key's number, or nil without keys.
func newKeySampler(s config.Settings, random *rand.Rand) func() uint64 {
	switch count := uint64(s.KeyCount); s.Keys {
	case config.UniformKeys:
		return func() uint64 { return random.Uint64N(count) }
	case config.ZipfKeys:
		return newZipfSampler(random, s.KeySkew, count)
	default:
		return nil
	}
}

func countDigits(number int64) int { return len(strconv.FormatInt(number, 10)) }
