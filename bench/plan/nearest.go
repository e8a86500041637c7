package plan

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearestName returns the element of known with the smallest edit distance to word. If none is close, it returns the
// shortest that contains word or is contained in it, or else "".
func FindNearestName(word string, known []string) string {
	word = normalize(word)
	const maxNameLength, minSubstringLength = 100, 3
	if len(word) > maxNameLength {
		return ""
	}
	best, minDistance := "", max(2, len(word)/3)+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, k); d < minDistance && d < len(word) {
			best, minDistance = k, d
		}
	}
	if best != "" || len(word) < minSubstringLength {
		return best
	}
	for _, k := range known {
		related := strings.Contains(k, word) || len(k) >= minSubstringLength && strings.Contains(word, k)
		if related && (best == "" || len(k) < len(best)) {
			best = k
		}
	}
	return best
}
