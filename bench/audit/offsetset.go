package audit

// OffsetSet is the delivered offsets of one partition, for consumers that receive them in any order.
type OffsetSet struct{ intervals intervalSet }

// Add inserts offset, and reports whether it is new.
func (s *OffsetSet) Add(offset int64) (isNew bool) {
	if i := s.intervals.findFirstEndingAfter(offset); i < len(s.intervals) && s.intervals[i].first <= offset {
		return false
	}
	s.intervals.add(SequenceRange{First: offset, Count: 1})
	return true
}

// CountMissing returns how many of the offsets [first, end) s lacks.
func (s *OffsetSet) CountMissing(first, end int64) (count int64) {
	for part, present := range s.intervals.splitRange(first, end) {
		if !present {
			count += part.size()
		}
	}
	return count
}
