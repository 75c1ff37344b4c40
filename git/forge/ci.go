package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	maxWorkflows = 20      // that are reported
	maxJobs      = 4       // of one workflow, whose logs are read
	logWindow    = 1 << 20 // bytes at a log's end, in which its error is sought
)

// A Workflow is one that fails.
type Workflow struct {
	Name string
	URL  string
	Log  string // the end of what its failing jobs printed
}

// A run is one go of a workflow.
type run struct {
	id, suite              int64
	workflow               string // the same for all of its runs
	name, url, event, ends string // ends is its conclusion
}

type job struct {
	id   int64
	name string
}

func failed(conclusion string) bool {
	return conclusion == "failure" || conclusion == "timed_out" || conclusion == "startup_failure"
}

// decided reports whether the run passed or failed. One that was cancelled or skipped says nothing.
func (r run) decided() bool { return r.ends == "success" || failed(r.ends) }

// proposed reports whether the run is of a pull request. A stranger's fork may
// have a branch of the same name as ours.
func (r run) proposed() bool { return strings.HasPrefix(r.event, "pull_request") }

// managed reports whether the workflow is GitHub's own, as Dependabot's is, and no file of the repository.
func (r run) managed() bool { return strings.HasPrefix(r.workflow, "dynamic/") || r.event == "dynamic" }

// Failing returns, in name order, the workflows whose latest finished run on a branch failed, and
// what other CI systems report as failing there. Their logs have at most limit bytes together.
func (f *Forge) Failing(ctx context.Context, branch string, limit int) ([]Workflow, error) {
	return call(ctx, f, "read the CI of "+branch, func(ctx context.Context) ([]Workflow, error) {
		runs, err := f.site.branchRuns(ctx, branch)
		if err != nil && !f.withholdsRuns(err) {
			return nil, err
		}
		return f.failing(ctx, slices.DeleteFunc(runs, run.proposed), err == nil, branch, limit)
	})
}

// withholdsRuns reports whether the forge has no Actions, or shows their runs only to the repository's owner, as Gitea does.
func (f *Forge) withholdsRuns(err error) bool { return notFound(err) || f.kind == Gitea && denied(err) }

// failing is Failing for the runs, newest first, of a branch or commit. Unless
// those are known, the statuses of their jobs stand in, which have no logs.
func (f *Forge) failing(ctx context.Context, runs []run, known bool, ref string, limit int) (workflows []Workflow, err error) {
	var broken []run
	seen := map[string]bool{}
	for _, r := range runs {
		if r.decided() && !r.managed() && !seen[r.workflow] {
			if seen[r.workflow] = true; failed(r.ends) && len(broken) < maxWorkflows {
				broken = append(broken, r)
			}
		}
	}
	outside, err := f.failingChecks(ctx, ref, !known)
	if err != nil && (len(broken) == 0 || !denied(err)) {
		return nil, err
	}
	workflows = outside[:min(len(outside), maxWorkflows-len(broken))]
	share := limit / max(len(workflows)+len(broken), 1)
	for _, r := range broken {
		log, err := f.runLog(ctx, r.id, share)
		if err != nil {
			return nil, err
		}
		workflows = append(workflows, Workflow{r.name, r.url, log})
	}
	for i, w := range workflows {
		workflows[i] = Workflow{oneLine(w.Name), oneLine(w.URL), tail(w.Log, share)}
	}
	slices.SortStableFunc(workflows, func(a, b Workflow) int { return strings.Compare(a.Name, b.Name) })
	return workflows, nil
}

// runLog returns the end of each failed job's log.
func (f *Forge) runLog(ctx context.Context, run int64, limit int) (string, error) {
	jobs, err := f.site.failedJobs(ctx, run)
	if err != nil {
		return "", err
	}
	jobs = jobs[:min(len(jobs), maxJobs)]
	var all strings.Builder
	for _, j := range jobs {
		log, err := f.jobLog(ctx, j.id)
		if err != nil { // logs expire, and the failure is still worth knowing
			log = "The log could not be read: " + bare(err).Error()
		}
		title := "== " + oneLine(j.name) + "\n"
		all.WriteString(title + tail(log, limit/len(jobs)-len(title)-1) + "\n")
	}
	return all.String(), nil
}

// jobLog returns the end of a job's log, without times and colours. Both forges
// serve it at one path, and neither SDK streams it.
func (f *Forge) jobLog(ctx context.Context, id int64) (string, error) {
	address := f.api.JoinPath("repos", f.owner, f.name, "actions/jobs", fmt.Sprint(id), "logs")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	response, err := f.http.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var end bytes.Buffer
	for err == nil {
		end.Next(max(end.Len()-logWindow, 0))
		_, err = io.CopyN(&end, response.Body, logWindow)
	}
	if !errors.Is(err, io.EOF) {
		return "", err
	}
	log := end.String()
	if at := strings.LastIndex(log, "##[error]"); at >= 0 { // what follows is the runner tidying up
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at] + line
	}
	noise := regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]`)
	return noise.ReplaceAllString(log, ""), nil
}

// tail returns at most limit bytes from the end of text, from the start of a line if it can.
func tail(text string, limit int) string {
	if text = strings.TrimRight(text, "\n"); len(text) > limit {
		text = text[len(text)-max(limit, 0):]
		text = text[strings.IndexByte(text, '\n')+1:]
	}
	return strings.ToValidUTF8(text, "")
}
