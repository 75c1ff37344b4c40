package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxFindingsFile = 1 << 20
	maxFindings     = 50
	maxFindingText  = 1 << 10
	maxFindingPath  = 512
)

// A Finding is one remark in $MUSTER_OUT/findings.json.
type Finding struct {
	Path     string // from the top of the worktree; may be empty
	Line     int    // from 1; zero if there is none
	Text     string
	Blocking bool
}

var (
	// codeBlock finds JSON that is written as it would be in a chat.
	codeBlock = regexp.MustCompile("(?ms)^```\\w*[ \t\r]*\n(.*)^```")
	// looseJSON finds the strings, and between them comments and commas that end a list.
	looseJSON = regexp.MustCompile(`"(?:[^"\\]|\\(?s:.))*"|//.*|/\*(?s:.*?)\*/|,(?:\s|//.*\n)*[\]}]`)
	// firstNumber finds the line in "12", "L12" or "12-14".
	firstNumber = regexp.MustCompile(`\d{1,9}`)
)

// parseFindings reads a list of findings. It also takes an object that wraps the
// list, one finding or one to a line, and other usual names for the fields.
func parseFindings(text string) ([]Finding, error) {
	if m := codeBlock.FindStringSubmatch(text); m != nil && !strings.ContainsAny(text[:1], "[{") {
		text = m[1]
	}
	findings := []Finding{}
	decoder := json.NewDecoder(strings.NewReader(looseJSON.ReplaceAllStringFunc(text, tighten)))
	for decoder.More() {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
		for _, item := range listIn(value) {
			f, err := findingOf(item)
			if err != nil {
				return nil, fmt.Errorf("finding %d %w", len(findings)+1, err)
			}
			findings = append(findings, f)
		}
	}
	if token, err := decoder.Token(); token != nil || errors.As(err, new(*json.SyntaxError)) {
		return nil, errors.New("it is not JSON: a bracket closes nothing")
	}
	return findings, nil
}

// tighten turns a match of looseJSON into JSON.
func tighten(match string) string {
	switch match[0] {
	case '"':
		return strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(match)
	case ',':
		return match[len(match)-1:]
	}
	return " "
}

func listIn(value any) []any {
	if fields, ok := value.(object); ok {
		if len(fields) == 0 {
			return nil
		}
		if list, ok := field(fields, "findings", "issues", "comments").([]any); ok {
			return list
		}
	}
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func findingOf(item any) (Finding, error) {
	fields, ok := item.(object)
	if !ok {
		return Finding{}, errors.New("is not an object with path, line, text and blocking")
	}
	var f Finding
	f.Path, _ = field(fields, "path", "file", "file_path", "filename").(string)
	f.Text, _ = field(fields, "text", "message", "description", "comment", "body").(string)
	if f.Text = strings.TrimSpace(f.Text); f.Text == "" {
		return Finding{}, errors.New("has no text")
	}
	switch line := field(fields, "line", "line_number", "start_line", "lines").(type) {
	case float64:
		f.Line = int(min(max(line, 0), 1e9))
	default:
		f.Line, _ = strconv.Atoi(firstNumber.FindString(fmt.Sprint(line)))
	}
	switch blocking := strings.ToLower(fmt.Sprint(field(fields, "blocking"))); blocking {
	case "true", "yes", "1":
		f.Blocking = true
	case "false", "no", "0", "<nil>":
	default:
		return Finding{}, fmt.Errorf("has blocking: %.40q, which is neither true nor false", blocking)
	}
	return f, nil
}

// field returns the value of the first of the names that has one, in lower case or with a capital.
func field(fields object, names ...string) any {
	for _, name := range names {
		for _, spelling := range []string{name, strings.ToUpper(name[:1]) + name[1:]} {
			if value := fields[spelling]; value != nil {
				return value
			}
		}
	}
	return nil
}

// boundFindings makes findings fit to report. Of too many, those that block are kept first.
func (j Job) boundFindings(findings []Finding) []Finding {
	if len(findings) > maxFindings {
		rank := map[bool]int{true: 0, false: 1}
		slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(rank[a.Blocking], rank[b.Blocking]) })
		findings = findings[:maxFindings]
	}
	for i := range findings {
		f := &findings[i]
		j.Bounds.Secrets.HideIn(&f.Path, &f.Text)
		f.Path = strings.TrimPrefix(strings.TrimPrefix(f.Path, j.inside(j.Dir)+"/"), "./")
		f.Path, f.Text = clip(f.Path, maxFindingPath), clip(f.Text, maxFindingText)
	}
	return findings
}
