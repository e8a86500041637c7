package audit

import (
	"iter"
	"slices"
	"sort"
)

// interval is the sequence numbers [first, end), whose records lie within the offsets [firstOffset, endOffset).
type interval struct {
	first, end             int64
	firstOffset, endOffset int64
}

func (i interval) size() int64 { return i.end - i.first }

// intervalSet is sorted intervals that neither overlap nor are adjacent.
type intervalSet []interval

// add inserts r, and merges it with the intervals that it overlaps or adjoins.
func (s *intervalSet) add(r SequenceRange) {
	added := interval{r.First, r.First + r.Count, r.BaseOffset, r.BaseOffset + r.Count}
	if n := len(*s); n > 0 && (*s)[n-1].end == added.first {
		(*s)[n-1].end, (*s)[n-1].endOffset = added.end, added.endOffset
		return
	}
	from := s.findFirstEndingAfter(added.first - 1)
	to := from
	for ; to < len(*s) && (*s)[to].first <= added.end; to++ {
		old := (*s)[to]
		if old.first <= added.first {
			added.first, added.firstOffset = old.first, old.firstOffset
		}
		if old.end >= added.end {
			added.end, added.endOffset = old.end, old.endOffset
		}
	}
	*s = slices.Replace(*s, from, to, added)
}

// end is one more than the highest sequence number.
func (s intervalSet) end() int64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].end
}

func (s intervalSet) findFirstEndingAfter(sequence int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].end > sequence })
}

// splitRange yields [first, end) as consecutive intervals, each with whether s contains it.
func (s intervalSet) splitRange(first, end int64) iter.Seq2[interval, bool] {
	return func(yield func(part interval, present bool) bool) {
		for i := s.findFirstEndingAfter(first); first < end; {
			part, present := interval{first: first, end: end}, i < len(s) && s[i].first <= first
			if present {
				// firstOffset is exact unless other records are interleaved, in which case it is a lower bound.
				part.end, part.firstOffset = min(end, s[i].end), s[i].firstOffset+first-s[i].first
				i++
			} else if i < len(s) {
				part.end = min(end, s[i].first)
			}
			if !yield(part, present) {
				return
			}
			first = part.end
		}
	}
}
