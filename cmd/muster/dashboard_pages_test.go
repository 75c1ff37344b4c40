package main_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

// A visitor uses the dashboard with no browser.
type visitor struct {
	*user
	http.Client
	base *url.URL
}

func (u *user) visit(link string) *visitor {
	jar, err := cookiejar.New(nil)
	u.check(err)
	v := &visitor{user: u, Client: http.Client{Jar: jar}}
	response, err := v.Get(link)
	u.check(err)
	u.check(response.Body.Close())
	v.base = response.Request.URL
	return v
}

// page gets a path, or posts a form to it, and expects a status.
func (v *visitor) page(path string, form url.Values, status int) string {
	v.Helper()
	target, err := v.base.Parse(path)
	v.check(err)
	var response *http.Response
	if form == nil {
		response, err = v.Get(target.String())
	} else {
		response, err = v.PostForm(target.String(), form)
	}
	v.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	v.check(err)
	equal(v.user, "the status of "+path, response.StatusCode, status)
	return string(body)
}

var onward = regexp.MustCompile(`(?:data-next|rel="next" href)="([^"]+)"`)

// next returns where a page says that its rest is.
func (v *visitor) next(page string) string {
	v.Helper()
	found := onward.FindStringSubmatch(page)
	if found == nil {
		v.Fatalf("nothing follows %.2000s", page)
	}
	return html.UnescapeString(found[1])
}

func TestTheDashboardsFormsAndLists(t *testing.T) {
	u := newUser(t)
	u.configure("")
	_, link := u.serve("lead", "--http", "127.0.0.1:0").site()
	v := u.visit(link)

	form := url.Values{"nonce": {"1"}, "text": {"one\r\ntwo"}, "priority": {"urgent"}}
	u.contains(v.page("new", form, http.StatusOK)+v.page("new", form, http.StatusOK), "<title>Task 1 ")
	v.page("tasks/2", nil, http.StatusNotFound)
	equal(u, "the text", u.show("1").Text, "one\ntwo")
	form.Set("text", "edited")
	u.contains(v.page("new", form, http.StatusOK), "<title>Task 2 ")
	long := strings.Repeat("x", messages.MaxText+1)
	u.contains(v.page("new", url.Values{"text": {long}}, http.StatusBadRequest), "512 KiB", long)
	u.contains(v.page("new", url.Values{"text": {strings.Repeat(long, 7)}}, http.StatusBadRequest), "shorten it")

	v.page("tasks/1", url.Values{"action": {"approve"}}, http.StatusBadRequest)
	cancelled := v.page("tasks/1", url.Values{"action": {"cancel"}}, http.StatusOK)
	u.contains(cancelled, "it is stopped", "by operator")
	u.lacks(cancelled, "task.cancelled")
	equal(u, "the acceptances in one timeline", strings.Count(cancelled, "it is submitted"), 1)
	u.contains(v.page("new", nil, http.StatusOK), "<option>usual</option>", "<option>shell</option>")

	u.muster("submit", "--file", u.write("tasks.jsonl", strings.Repeat(`{"text":"a & b"}`+"\n", 60)))
	first := v.page("tasks?q=A+%26+b&state=queued", nil, http.StatusOK)
	rows := func(page string) int { return strings.Count(page, `class="task-link"`) }
	equal(u, "the rows of the first page", rows(first), 50)
	second := v.page("tasks"+v.next(first), nil, http.StatusOK)
	equal(u, "the rows of the second", rows(second), 10)
	u.contains(second, "51 to 60 of 60", `rel="prev"`)
	u.muster("submit", "mentions #2")
	for _, search := range []string{"2", "%232"} {
		found := regexp.MustCompile(`class="id">(\d+)`).FindAllStringSubmatch(v.page("tasks?q="+search, nil, http.StatusOK), -1)
		equal(u, "the tasks found by "+search, fmt.Sprint(len(found), " ", found[0][1]), "2 2")
	}
	equal(u, "the cancelled", rows(v.page("tasks?state=cancelled", nil, http.StatusOK)), 1)
	u.contains(v.page("fleet?span=day", nil, http.StatusOK), "<b>62</b> queued", "No worker has joined")
}

func TestTheDashboardFollowsALogByWholeLines(t *testing.T) {
	u := newUser(t)
	u.configure("")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.muster("submit", `printf 'whole\nfirst half, '; `+u.gate("go")+`; printf '\033[31msecond half\033[0m\n'; `+u.gate("more")+`
		i=0; while [ $i -lt 1500 ]; do i=$((i+1)); echo "line $i"; done; printf open`)
	var page, seen string
	path := "tasks/1/runs/1"
	follow := func(until string) {
		u.eventually(until+" in the log", func() bool {
			page = v.page(path, nil, http.StatusOK)
			path, seen = v.next(page), seen+page
			return strings.Contains(seen, until)
		})
	}
	u.eventually("half a line", func() bool { return strings.Contains(v.page("raw/task.1.1.log", nil, http.StatusOK), "first half") })
	follow(">whole<")
	u.write("go", "")
	follow(">first half, second half<")
	equal(u, "how often lines were sent", strings.Count(seen, "whole")+strings.Count(seen, "first half"), 2)

	u.write("more", "")
	u.reaches("1", messages.Done)
	page = v.page(path, nil, http.StatusOK)
	u.contains(page, "lines, which the whole log has", ">line 1500<", ">open<")
	if strings.Contains(page, ">line 1<") || onward.MatchString(page) {
		u.Errorf("the end of a long log is %.300s", page)
	}
}
