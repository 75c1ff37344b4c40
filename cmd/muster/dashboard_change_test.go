package main_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func TestTheDashboardTakesFilesAndShowsCandidatesSideBySide(t *testing.T) {
	u := newUser(t)
	u.configureAgents("", "", map[string]string{"short": `wc -c <"$MUSTER_IN/a.png" >state`, "long": "echo one >state; echo two >more"})
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, field := range [][2]string{{"text", "try"}, {"candidates", "short"}, {"candidates", "long"}} {
		u.check(form.WriteField(field[0], field[1]))
	}
	for _, name := range []string{"a.png", "b.html"} {
		file, err := form.CreateFormFile("files", name)
		u.check(err)
		_, err = file.Write([]byte(markup))
		u.check(err)
	}
	u.check(form.Close())
	response, err := v.Post(v.base.String()+"new", form.FormDataContentType(), &body)
	u.check(err)
	u.check(response.Body.Close())
	task := u.reaches("1", messages.Ready)
	for i, want := range []string{"image/png ", "application/octet-stream attachment; filename=b.html"} {
		response, err := v.Get(v.base.String() + "tasks/1/attached/" + task.Attachments[i].Blob)
		u.check(err)
		u.check(response.Body.Close())
		equal(u, "how a file is served", response.Header.Get("Content-Type")+" "+response.Header.Get("Content-Disposition"), want)
	}

	page := v.page("tasks/1?beside", nil, http.StatusOK)
	u.contains(page, "<img src=\""+v.base.Path+"tasks/1/attached/", "1. short", "2. long", "<td>31</td>", "<td>two</td>", `value="pick 2"`)
	u.lacks(v.page("tasks/1?run=2", nil, http.StatusOK), `value="approve`)
	v.page("tasks/1?run=3", nil, http.StatusNotFound)
}

func TestARunIsComparedWithoutWhatTheBranchBrought(t *testing.T) {
	u := newUser(t)
	u.sh(sumJS("a - b") + "; git add .; git commit -qm Sum; git clone -q --bare . ../remote.git")
	u.write("muster.yaml", strings.Replace(reviewConfig, "%s", `echo "// more" >>sum.js`, 1))
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.finish(sumJS("a + b"))
	u.muster("rework", "1", "more", "--wait")
	u.land(`echo "// from the branch" | cat - sum.js >new; cat new >sum.js`)
	u.muster("recheck", "1", "--wait")
	task := u.show("1")
	if task.History[0].Change.Base == task.History[1].Change.Base {
		u.Fatal("both runs have one base")
	}
	page := v.page("tasks/1?from=1", nil, http.StatusOK)
	u.contains(page, `<tr class="add"><td></td><td>33</td><td>// more</td>`)
	equal(u, "the changed rows", strings.Count(page, `<tr class="add"`)+strings.Count(page, `<tr class="del"`), 1)
}

// The check writes a JUnit report, in which one test fails once the state is empty.
const verdictConfig = `projects:
  api:
    repo: repo
    reports: [report.xml]
    verify: |
      test -s state || failure='<failure>the state is &lt;u&gt;empty</failure>'
      echo "<testsuite><testcase name='whole'/><testcase name='filled'>$failure</testcase></testsuite>" >report.xml
      test -s state
agents: {paid: {command: [sh]}}
`

func TestAPageNamesTheBrokenTestsTheChargeAndAWorkerThatHasLeft(t *testing.T) {
	u := newUser(t)
	u.write("muster.yaml", verdictConfig)
	_, link := u.serve("lead", "--http", "127.0.0.1:0").site()
	v, worker := u.visit(link), u.worker("w1")
	u.start("submit", ": >state", "--agent", "paid", "--wait").exits(1)
	u.contains(v.page("tasks/1", nil, http.StatusOK), "1 broken", "filled</code></summary>", "the state is &lt;u&gt;empty",
		"so it is charged its budget")
	u.contains(v.page("", nil, http.StatusOK), "1 passed, 1 broken", " charged</b>")

	u.muster("drain", "w1")
	worker.exits(0)
	u.contains(v.page("tasks", nil, http.StatusOK), `<option value="w1">`)
	u.contains(v.page("tasks?worker=w1", nil, http.StatusOK), "1 to 1 of 1")
}
