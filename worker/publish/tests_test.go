package publish_test

import (
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestAChangeThatIsNoWorseMustStaySoOnABranchThatHasMoved(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.advance(`cat >run.sh <<'END'
if [ -e x ] && [ -e y ]; then both='<failure/>'; fi
echo "<testsuite><testcase name='both'>$both</testcase><testcase name='old'><error/></testcase></testsuite>" >r.xml
exit 1
END`)
	s.ShareBases()
	s.project.Verify, s.project.Reports = "sh run.sh", []string{"r.xml"}
	harmless, clashing := s.approved("1", "touch z"), s.approved("2", "touch x")
	Equal(t, clashing.Publication.Verify.NoWorse(), true)
	s.advance("touch y")

	Equal(t, s.prepared(harmless).Publication.Recheck.Tests.NoWorse, true)
	r := s.Run(clashing)
	Equal(t, r.Stale, true)
	Equal(t, r.Last.Check.Tests.String(), "0 passed, 1 broken: both; 1 fails as on the base: old")
}
