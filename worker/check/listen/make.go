package listen

import (
	"regexp"
	"strings"
)

// makeNotes hears make say that it had nothing to do. It knows of no test.
type makeNotes struct {
	said   string
	tested bool // the outermost make said so of a target that is named like a check
	other  bool // something but make has printed
	alone  bool // the check is one call of make
}

var (
	makeIdle = regexp.MustCompile(
		"^g?make(\\[\\d+\\])?: (?:Nothing to be done for [`'](.*)'|[`'](.*)' is up to date)\\.$")
	checkTarget = regexp.MustCompile(`test|check|spec|verify`)
	makeAlone   = regexp.MustCompile(`^\s*g?make\b[^;&|\n]*$`)
)

func (m *makeNotes) prepare(k *kit) error {
	m.alone = makeAlone.MatchString(k.Command)
	return nil
}

func (m *makeNotes) hear(line string) {
	if !strings.HasPrefix(strings.TrimPrefix(line, "g"), "make") {
		m.other = m.other || line != ""
		return
	}
	found := makeIdle.FindStringSubmatch(line)
	if found == nil || m.tested {
		return
	}
	outermost, named := found[1] == "", checkTarget.MatchString(found[2]+found[3])
	if named || m.alone && outermost {
		m.said, m.tested = line, named && outermost
	}
}

func (m *makeNotes) collect(h *harvest) error {
	if m.said != "" && (m.tested || !m.other) {
		h.nothingRan = m.said
	}
	return nil
}
