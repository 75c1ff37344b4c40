package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

func (l *loader) readSettings(root value) {
	s := l.settings
	root.fields(fields{
		"projects":        section(s.Projects, l.readProject),
		"default_project": into(&s.DefaultProject, l.projectName),
		"agents":          section(s.Agents, readAgent),
		"presets":         section(s.Presets, l.readPreset),
		"default_preset":  into(&s.DefaultPreset, l.presetName),
		"limits":          func(v value) { readLimits(v, &s.Limits) },
		"prices":          into(&s.Prices, readPrices),
		"retention":       into(&s.Retention, value.retention),
		"admit":           into(&s.Tiers, all(tier)),
		"sources":         section(s.Sources, readSource),
		"schedules":       section(s.Schedules, l.readSchedule),
		"routing":         into(&s.Routing, l.routingSetting),
	})
	for _, check := range l.references {
		check()
	}
	if s.DefaultProject == "" && len(s.Projects) == 1 {
		for name := range s.Projects {
			s.DefaultProject = name
		}
	}
}

// Names of projects, agents and presets may end up in paths and arguments.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// section reads a mapping from names to things.
func section[V any](things map[string]V, read func(name, v value) V) func(value) {
	return func(v value) {
		v.pairs(func(name, v value) {
			if !namePattern.MatchString(name.text) {
				name.fail("%.80q is not a valid name: "+
					"use up to 64 letters, digits, dots, - and _, starting with a letter or digit", name.text)
			}
			things[name.text] = read(name, v)
		})
	}
}

// reference reads a name that check looks up once the whole file is read.
func (l *loader) reference(v value, check func(*policy.Settings)) string {
	if v.is("a name", text, number) {
		l.references = append(l.references, func() { check(l.settings) })
	}
	return v.text
}

func (l *loader) projectName(v value) string {
	if v.text == messages.NoProject {
		return v.text
	}
	return l.reference(v, func(s *policy.Settings) { lookup(v, "project", s.Projects) })
}

func (l *loader) presetName(v value) string {
	return l.reference(v, func(s *policy.Settings) { lookup(v, "preset", s.Presets) })
}

func (l *loader) agentName(v value) string {
	return l.reference(v, func(s *policy.Settings) { lookup(v, "agent", s.Agents) })
}

// argument reads text that another program must not take for a flag.
func (v value) argument() string {
	if strings.HasPrefix(v.word(), "-") {
		v.fail("%.60q starts with a dash, as a flag does", v.text)
	}
	return v.text
}

// path makes a path absolute, from the file's folder or from ~/.
func (v value) path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		v.check(err)
		return filepath.Join(home, rest)
	}
	return v.doc.resolve(path)
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// variable does not repeat a wrong value, which is often NAME=secret.
func (v value) variable() string {
	if v.kind != text || !variablePattern.MatchString(v.text) {
		v.fail("must list names of the worker's variables, such as [TZ, NPM_TOKEN], without their values")
	}
	return v.text
}

var agentKinds = append(slices.Clone(messages.BuiltinAgents), messages.KindEcho, messages.KindCommand)

func readAgent(name, v value) messages.Agent {
	a := messages.Agent{Name: name.text, Kind: messages.KindCommand}
	if slices.Contains(agentKinds, a.Name) {
		a.Kind = a.Name
	}
	v.fields(fields{
		"kind":    into(&a.Kind, oneOf("kind of agent", agentKinds)),
		"command": into(&a.Command, value.command),
		"env":     into(&a.Env, all(value.variable)),
		"free":    into(&a.Free, value.boolean),
		"proxy":   func(v value) { a.Direct = !v.boolean() },
	})
	switch {
	case a.Kind == messages.KindCommand && a.Command == nil:
		name.fail("%s needs a `command`, or the `kind` of a built-in agent", a.Name)
	case a.Kind == messages.KindEcho && a.Command != nil:
		name.fail("%s is of kind echo, which runs no `command`: give the agent another name or kind", a.Name)
	case a.Kind == messages.KindEcho:
		a.Free = true
	}
	return a
}

// arguments refuses a line of several words, since no shell will split it.
func (v value) arguments() []string {
	if v.kind == text && strings.ContainsAny(v.text, " \t\n") {
		v.fail("must be a list with one argument an item, such as [my-agent, --yes]; no shell splits it")
	}
	return all(func(item value) string {
		if item.kind == mapping {
			item.fail(`put a placeholder in quotes, as in "{prompt}"`)
			return ""
		}
		if !strings.Contains(item.scalar(), " ") { // With a space, it is prose or a script.
			item.checkTyped(item.text)
		}
		return item.text
	})(v)
}

func (v value) command() []string {
	command := v.arguments()
	switch {
	case len(command) == 0 || command[0] == "":
		v.fail("must start with a program")
	case strings.Contains(command[0], "/"):
		command[0] = v.path(command[0])
	}
	for i, arg := range command {
		if strings.HasPrefix(arg, "~/") { // no shell will fill it in
			command[i] = v.path(arg)
		}
	}
	return command
}

func readSource(name, v value) (s policy.Source) {
	if namePattern.MatchString(name.text) {
		name.check(messages.CheckName(name.text))
	}
	v.fields(fields{
		"default_tier":      into(&s.DefaultTier, tier),
		"max_tier":          into(&s.MaxTier, tier),
		"review":            into(&s.Review, value.boolean),
		"rate":              into(&s.Quota.Rate, value.count),
		"max_queued":        into(&s.Quota.Queued, value.count),
		"sender_rate":       into(&s.Quota.SenderRate, value.count),
		"sender_max_queued": into(&s.Quota.SenderQueued, value.count),
	})
	return s
}
