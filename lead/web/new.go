package web

import (
	"crypto/rand"
	"maps"
	"net/url"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

type newView struct {
	Draft      url.Values
	Choices    []choice
	Candidates []string
}

// A choice is a list in the form, with the words for its empty value.
type choice struct {
	Name, Label, Usual string
	Options            []string
}

// Ticked reports whether the draft has a candidate.
func (n newView) Ticked(name string) bool { return slices.Contains(n.Draft["candidates"], name) }

// blankForm keeps the form's nonce in its address, so that going back to it and sending it again makes no second task.
func blankForm(v *visit) (page, error) {
	nonce := v.FormValue("form")
	if nonce == "" {
		return page{redirect: "/new?form=" + rand.Text()}, nil
	}
	return newPage(v, url.Values{"nonce": {nonce}}), nil
}

func newPage(v *visit, draft url.Values) page {
	var fleet policy.View
	_ = v.client.Routing(v.Context(), &fleet) // a draft is worth more than the lists
	presets, agents := slices.Sorted(maps.Keys(fleet.Presets)), slices.Sorted(maps.Keys(fleet.Agents))
	usual := func(name, otherwise string) string {
		if name == "" {
			return otherwise
		}
		return name + " (default)"
	}
	view := newView{Draft: draft, Choices: []choice{
		{"project", "Project", usual(fleet.DefaultProject, "the default"), append(fleet.Projects, messages.NoProject)},
		{"priority", "Priority", string(messages.Normal), []string{string(messages.Urgent), string(messages.Low)}},
		{"preset", "Preset", usual(fleet.DefaultPreset, "none"), presets},
		{"agent", "Agent", "the preset's", agents},
	}}
	for i, c := range view.Choices {
		view.Choices[i].Options = including(c.Options, draft.Get(c.Name))
	}
	view.Candidates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(presets, agents))))
	return page{template: "new", Title: "New task", Tab: "new", Data: view}
}

func submit(v *visit, f form) (page, error) {
	id, err := submitForm(v, f)
	if err != nil {
		return newPage(v, f.Values).with(err), nil
	}
	return page{redirect: "/tasks/" + id}, nil
}

func submitForm(v *visit, f form) (id string, err error) {
	s := messages.Submission{
		Text: f.Get("text"), Project: f.Get("project"), Priority: messages.Priority(f.Get("priority")),
		Agent: f.Get("agent"), Preset: f.Get("preset"), Candidates: f.Values["candidates"],
		Key: f.key(v, "text", "project", "priority", "agent", "preset", "candidates"),
	}
	if who := v.client.Identity(); who.Source() != who.Name { // operators share one source
		s.Sender = who.Name
	}
	if s.Attachments, err = f.attach(v); err != nil {
		return "", err
	}
	ticket, err := v.client.Submit(v.Context(), s)
	if err != nil {
		return "", err
	}
	ids, err := v.client.IDs(v.Context(), []client.Ticket{ticket})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}
