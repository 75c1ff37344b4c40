package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// Count returns "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// headline returns the start of a text's first line.
func headline(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return messages.Head(strings.TrimSpace(first), 120)
}

// firstLines returns about n lines of a text, and says how many it has left out.
func firstLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) > n+1 {
		lines = append(lines[:n], fmt.Sprintf("(and %d more lines, which --json prints)", len(lines)-n))
	}
	return strings.Join(lines, "\n")
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

func changed(stat *messages.Stat) string {
	if stat == nil {
		return ""
	}
	return stat.String()
}

func cost(usd *float64) string {
	if usd == nil {
		return "unknown"
	}
	return Dollars(*usd)
}

// Dollars returns an amount of money. One under a cent does not look like nothing.
func Dollars(usd float64) string {
	if 0.00005 <= usd && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// labelled returns the value after its label, or nothing for no value.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// short returns the start of a commit's or a tree's id.
func short[S ~string](id S) string { return fmt.Sprintf("%.10s", id) }

func seconds(s float64) string {
	switch d := time.Duration(s * float64(time.Second)); {
	case d == 0:
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	default:
		return d.Round(100 * time.Millisecond).String()
	}
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}
