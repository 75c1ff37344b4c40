package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// results holds each round's result, by workload and system.
type results map[[2]string][]result

func (rs results) add(workload, system string, r result) {
	rs[[2]string{workload, system}] = append(rs[[2]string{workload, system}], r)
}

// A figure is one row of the queues' table.
type figure struct {
	unit      string
	of        func(result) float64
	lowerWins bool
	// goal is how many times better muster should be than each of the rivals.
	goal   float64
	rivals []string
}

func figuresOf(workload string) []figure {
	rate := func(r result) float64 { return r.TasksPerS }
	switch workload {
	case "latency":
		return []figure{
			{"ms (p50)", func(r result) float64 { return r.P50 }, true, 1, peers},
			{"ms (p99)", func(r result) float64 { return r.P99 }, true, 2, peers},
		}
	case "stock":
		return []figure{{"tasks/s", rate, false, 1, []string{"River"}}}
	default:
		return []figure{{"tasks/s", rate, false, 2, peers}}
	}
}

func (f figure) median(rounds []result) float64 {
	values := make([]float64, len(rounds))
	for i, r := range rounds {
		values[i] = f.of(r)
	}
	return median(values)
}

// median is NaN if there are no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func number(x float64) string {
	if x < 10 {
		return fmt.Sprintf("%.2f", x)
	}
	return humanize.Commaf(math.Round(x))
}

// table returns Markdown. Beside each peer stands how many times better muster is.
func (rs results) table() string {
	if len(rs) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("| workload | muster |")
	for _, p := range peers {
		fmt.Fprintf(&table, " %s | times better |", p)
	}
	table.WriteString(" target | met |\n" +
		"| --- |" + strings.Repeat(" --: |", 1+2*len(peers)) + " --- | --- |")
	for _, w := range workloads {
		rounds := rs[[2]string{w.name, "muster"}]
		if rounds == nil {
			continue
		}
		for _, f := range figuresOf(w.name) {
			ours, met := f.median(rounds), true
			fmt.Fprintf(&table, "\n| %s, %s | %s |", w.name, f.unit, number(ours))
			for _, p := range peers {
				theirs := f.median(rs[[2]string{w.name, p}])
				ratio := ours / theirs
				if f.lowerWins {
					ratio = 1 / ratio
				}
				fmt.Fprintf(&table, " %s | %.2f× |", number(theirs), ratio)
				met = met && (ratio >= f.goal || !slices.Contains(f.rivals, p))
			}
			fmt.Fprintf(&table, " %g× %s | %s |", f.goal, strings.Join(f.rivals, " and "), yesOrNo[met])
		}
	}
	return table.String() + "\n\n"
}

var yesOrNo = map[bool]string{true: "yes", false: "no"}

// A row is one figure of the second table.
type row struct {
	what, unit string
	ours       float64
	against    string  // what it is compared with, if anything
	theirs     float64 // that one's figure
	limit      float64 // the most that the figure, or else its ratio to theirs, should be
}

// table returns Markdown.
func table(rows []row) string {
	if len(rows) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("| what | muster | compared with | ratio | target | met |\n| --- | --: | --- | --: | --- | --- |\n")
	for _, r := range rows {
		var against, ratio, target, met string
		judged := r.ours
		if r.against != "" {
			judged = r.ours / r.theirs
			against, ratio = r.against+": "+number(r.theirs)+" "+r.unit, fmt.Sprintf("%.2f× as much", judged)
		}
		switch {
		case r.limit == 0:
		case r.against == "":
			target = "under " + humanize.Commaf(r.limit) + " " + r.unit
		case r.limit < 1:
			ratio, target = fmt.Sprintf("%.1f× quicker", 1/judged), fmt.Sprintf("%.0f× quicker", 1/r.limit)
		default:
			target = fmt.Sprintf("within %g×", r.limit)
		}
		if target != "" {
			met = yesOrNo[judged <= r.limit]
		}
		fmt.Fprintf(&table, "| %s | %s %s | %s | %s | %s | %s |\n", r.what, number(r.ours), r.unit, against, ratio,
			target, met)
	}
	return table.String()
}
