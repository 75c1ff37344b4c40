package forge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

// templateFolder is where GitHub looks for issue templates.
const templateFolder = ".github/ISSUE_TEMPLATE"

var errNoContents = errors.New("an issue was opened with the label, and the token cannot read whether a template " +
	"added that: give it the permission Contents: read, or remove the label and add it again")

// Templated reports whether an issue template may have added a label. No forge
// records that, so it is so if the issue was opened with a label that any template has.
func (w *Watch) Templated(ctx context.Context, label string, l Labelling) (bool, error) {
	if !l.Initial {
		return false, nil
	}
	labels, err := within(&w.presets, "", accessLife, func() ([]string, error) {
		return call(ctx, w.Forge, "read the issue templates", w.templateLabels)
	})
	return slices.ContainsFunc(labels, func(name string) bool { return strings.EqualFold(name, label) }), err
}

func (w *Watch) templateLabels(ctx context.Context) (labels []string, err error) {
	if w.kind == Gitea {
		templates, err := get[[]struct{ Labels []string }](ctx, w.Forge, w.at("issue_templates"))
		for _, t := range templates {
			labels = append(labels, t.Labels...)
		}
		return labels, err
	}
	// A repository with none of its own has those of its owner's repository ".github".
	labels, err = w.githubTemplateLabels(ctx, w.name)
	if notFound(err) {
		if labels, err = w.githubTemplateLabels(ctx, ".github"); denied(err) {
			return nil, nil
		}
	} else if denied(err) {
		return nil, errNoContents
	}
	return labels, err
}

func (f *Forge) githubTemplateLabels(ctx context.Context, repo string) (labels []string, err error) {
	folder := f.api.JoinPath("repos", f.owner, repo, "contents", templateFolder)
	files, err := get[[]struct{ Name, Type string }](ctx, f, folder)
	for _, file := range files {
		if file.Type != "file" || !slices.Contains([]string{".md", ".yml", ".yaml"}, strings.ToLower(path.Ext(file.Name))) {
			continue
		}
		read, err := get[struct{ Content []byte }](ctx, f, folder.JoinPath(url.PathEscape(file.Name)))
		if err != nil {
			return nil, err
		}
		labels = append(labels, labelsOf(string(read.Content))...)
	}
	return labels, err
}

// labelsOf reads an issue form, or the front matter of a template in Markdown. One that GitHub cannot read adds no label.
func labelsOf(template string) (labels []string) {
	var given any
	for part := range strings.SplitSeq("\n"+strings.NewReplacer("\ufeff", "", "\r", "").Replace(template), "\n---") {
		var top map[string]any // nil for what may come before the first "---"
		if _ = yaml.Unmarshal([]byte(part), &top); top != nil {
			given = top["labels"]
			break
		}
	}
	entries, isList := given.([]any)
	if !isList && given != nil {
		entries = []any{given}
	}
	for _, entry := range entries {
		for name := range strings.SplitSeq(fmt.Sprint(entry), ",") {
			labels = append(labels, strings.TrimSpace(name))
		}
	}
	return labels
}
