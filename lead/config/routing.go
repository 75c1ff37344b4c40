package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// maxRules bounds the work of one decision, and of the search for shadowed rules.
const maxRules = 1000

// routingSetting reads muster.yaml's `routing`: a path, or the keys in place.
func (l *loader) routingSetting(v value) policy.Routing {
	if !v.is("the path of a routing file, or its keys", text, mapping) {
		return policy.Routing{}
	}
	if v.kind == mapping {
		return l.readRouting(v)
	}
	routing, doc, err := l.routingFile(v.path(v.text))
	v.check(err)
	if doc != nil {
		// Last of the file's references, so that it takes their problems too.
		l.references = append(l.references, func() { v.doc.problems = append(v.doc.problems, doc.problems...) })
	}
	return routing
}

func (l *loader) routingFile(path string) (policy.Routing, *document, error) {
	root, err := l.files.open(path)
	if err != nil {
		return policy.Routing{}, nil, err
	}
	if root.node == nil {
		return policy.Routing{}, nil, fmt.Errorf("%s: the file is empty: write {} in it for the default routing", path)
	}
	return l.readRouting(root), root.doc, nil
}

func (l *loader) readRouting(v value) policy.Routing {
	r := policy.DefaultRouting()
	r.Scripts, r.Customs = map[string]string{}, map[string]policy.Custom{}
	v.fields(fields{
		"policy":           func(v value) { r.Policy = l.policyName(v, &r) },
		"allow_delegation": into(&r.AllowDelegation, value.boolean),
		"affinity_wait": func(v value) {
			r.AffinityWait = policy.Never
			if !strings.EqualFold(v.text, "never") {
				r.AffinityWait = v.duration(0, "a duration with a unit, such as 30s, or never")
			}
		},
		"rules": func(v value) {
			if len(v.items) > maxRules {
				v.fail("there are %d; the limit is %d", len(v.items), maxRules)
			} else if v.is("a list of rules", list, null) {
				for i, item := range v.items {
					r.Rules = append(r.Rules, l.readRule(value{item, v.doc, fmt.Sprintf("rule %d: ", i)}, i, &r))
				}
			}
		},
	})
	return r
}

func (l *loader) readRule(v value, index int, routing *policy.Routing) policy.Rule {
	r := policy.Rule{Index: index, Line: v.line, Policy: policy.LeastLoaded}
	// A blank rule would match every task, and lift the boundaries of those below.
	if v.is("a mapping with `match` and what to do", mapping) {
		v.fields(fields{
			"match":   into(&r.Match, readMatch),
			"to":      into(&r.To, readChoice),
			"only":    into(&r.Only, readChoice),
			"exclude": into(&r.Exclude, readSelector),
			"policy":  func(v value) { r.Policy = l.policyName(v, routing) },
			"project": into(&r.Project, l.projectName),
			"preset":  into(&r.Preset, l.presetName),
		})
	}
	return r
}

func readMatch(v value) (match []policy.Condition) {
	if !v.is("a mapping of fields to values, or {} for every task", mapping) {
		return nil
	}
	spelled := map[policy.Key]string{}
	v.pairs(func(name, v value) {
		key, ok := lookup(name, "key", policy.Keys)
		if !ok {
			return
		}
		if other := spelled[key]; other != "" {
			name.fail("%s and %s are the same field: use one, with a list", other, name.text)
		}
		spelled[key] = name.text
		match = append(match, readCondition(v, key))
	})
	return match
}

func readCondition(v value, key policy.Key) policy.Condition {
	c := policy.Condition{Key: key, Values: policy.Set{}}
	if len(v.each()) == 0 {
		v.fail("an empty list matches no task: give a value, or null for a task without one")
	}
	for _, item := range v.each() {
		switch {
		case item.kind != null:
			c.Values[matchValue(value{item, v.doc, v.where}, key)] = true
		case item.text == "":
			v.fail("has no value: give one, or write null for a task without the field")
		case key == policy.KeyFanOut:
			c.Values["false"] = true
		case key == policy.KeyPriority:
			c.Values[string(messages.Normal)] = true
		default:
			c.Absent = true
		}
	}
	return c
}

func matchValue(v value, key policy.Key) string {
	switch key {
	case policy.KeyTier:
		return string(tier(v))
	case policy.KeyPriority:
		return string(oneOf("priority", messages.Priorities)(v))
	case policy.KeyLane:
		return oneOf("lane", []string{policy.LaneRoutine, policy.LaneOwner})(v)
	case policy.KeyFanOut:
		v.boolean()
	case policy.KeySource, policy.KeyTarget:
		if v.is("a name, null or a list of them", text, number) {
			v.check(messages.CheckName(v.text))
		}
	default:
		v.checkID()
	}
	return v.text
}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d*[1-9])?$`)

// checkID refuses a value that looks like an id that it would not match: the
// rule would never apply, and its boundary would silently not hold.
func (v value) checkID() {
	switch {
	case !v.is("text, a number, null or a list of them", text, number):
	case v.text == "":
		v.fail("must not be empty: null matches a task without the field")
	case v.text != strings.TrimSpace(v.text) || strings.ContainsFunc(v.text, unicode.IsControl):
		v.fail("%.60q has a space at one end, or a control character; values match whole", v.text)
	case v.kind == number && !plainNumber.MatchString(v.text):
		v.fail("%.60s would match only an id written just so: write it in plain digits, or put it in quotes", v.text)
	default:
		v.checkVisible()
	}
}

// readChoice reads a selector that must select someone.
func readChoice(v value) *policy.Selector {
	if len(v.each()) == 0 {
		v.fail("an empty list selects no worker: name one, or leave the key out")
	}
	return readSelector(v)
}

func readSelector(v value) *policy.Selector {
	s := &policy.Selector{Names: policy.Set{}}
	for _, item := range v.each() {
		v := value{item, v.doc, v.where}
		if !v.is("a worker's name, label:KEY=VALUE or a list of them", text) {
			continue
		}
		label, isLabel := strings.CutPrefix(v.text, "label:")
		if !isLabel {
			v.check(messages.CheckName(v.text))
			s.Names[v.text] = true
			continue
		}
		key, want, ok := strings.Cut(label, "=")
		if !ok || key == "" || key != strings.TrimSpace(key) || want != strings.TrimSpace(want) {
			v.fail("%.60q must be label:KEY=VALUE, with no spaces around either", v.text)
		} else {
			v.checkVisible()
		}
		s.Labels = append(s.Labels, policy.Label{Key: key, Value: want})
	}
	return s
}
