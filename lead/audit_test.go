package lead_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/messages"
)

func TestABackupDoesNotAskAboutEachTask(t *testing.T) {
	t.Parallel()
	s := must(openSite(t, t.TempDir()))(t)
	defer s.close()
	if err := s.lead(); err != nil {
		t.Fatal(err)
	}
	tasks := make([]messages.Submission, 500)
	for i := range tasks {
		tasks[i].Text = fmt.Sprint(i, strings.Repeat(" more than a list shows", 40))
	}
	tickets := must(s.operator.SubmitAll(t.Context(), tasks))(t)
	must(s.operator.IDs(t.Context(), tickets))(t)

	before := s.operator.Conn().Stats().OutMsgs
	if err := lead.Backup(t.Context(), s.operator, nil, io.Discard); err != nil {
		t.Fatal(err)
	}
	if sent := s.operator.Conn().Stats().OutMsgs - before; sent >= uint64(len(tasks)) {
		t.Errorf("a backup of %d tasks sent %d messages", len(tasks), sent)
	}
}
