package results

// Written returns the tests whose text some edits have added or altered, with their subtests.
func (s *Set) Written(edits func() []Edit) (written []*Test) {
	all := make([]*Test, len(s.Tests))
	for i := range s.Tests {
		all[i] = &s.Tests[i]
	}
	texts := &sources{read: edits}
	texts.find(all)
	for _, t := range all {
		if texts.edited(t) {
			written = append(written, t)
		}
	}
	return written
}
