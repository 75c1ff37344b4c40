package mirror

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// The fields that hold credentials, at any depth of the four agents' logins.
var (
	tokenFields = strings.Fields("accessToken refreshToken access_token refresh_token access refresh")
	keyFields   = strings.Fields("key OPENAI_API_KEY") // no refresh changes these
)

// credentials are a login's tokens and keys that are not blank, by their place in it.
type credentials struct{ tokens, keys map[string]string }

// credentialsIn finds none in what is not JSON.
func credentialsIn(login []byte) credentials {
	c := credentials{map[string]string{}, map[string]string{}}
	var fields map[string]any
	_ = json.Unmarshal(login, &fields)
	c.collect("", fields)
	return c
}

func (c credentials) collect(place string, fields map[string]any) {
	for name, value := range fields {
		switch value := value.(type) {
		case map[string]any:
			c.collect(place+name+"/", value)
		case string:
			switch {
			case strings.TrimSpace(value) == "":
			case slices.Contains(tokenFields, name):
				c.tokens[place+name] = value
			case slices.Contains(keyFields, name):
				c.keys[place+name] = value
			}
		}
	}
}

// lacksTokenOf reports whether a token of the other's is blank or missing here.
func (c credentials) lacksTokenOf(other credentials) bool {
	for place := range other.tokens {
		if c.tokens[place] == "" {
			return true
		}
	}
	return false
}

// refreshes reports whether after is before with new tokens, and none lost.
func refreshes(before, after []byte) bool {
	was, is := credentialsIn(before), credentialsIn(after)
	return len(was.tokens) > 0 && !is.lacksTokenOf(was) &&
		!maps.Equal(is.tokens, was.tokens) && maps.Equal(is.keys, was.keys)
}

// refreshIn returns what may be taken of a copy of last, or nil for nothing.
// A copy that is worse for one service may still have a refresh for another.
func refreshIn(last, copied []byte) []byte {
	if bytes.Equal(copied, last) {
		return nil
	}
	if refreshes(last, copied) {
		return copied
	}
	taken, found := entries(last), false
	for name, entry := range entries(copied) {
		if refreshes(taken[name], entry) {
			taken[name], found = entry, true
		}
	}
	if !found {
		return nil
	}
	return encode(taken)
}

// merge adds a refresh of last to the person's own login, which may have
// changed too. A login can have an entry for each of several services. Where
// both have changed one, the person's stays, unless it was blanked by a refresh
// that lost to this one.
func merge(last, own, refreshed []byte) []byte {
	if bytes.Equal(own, last) {
		return refreshed
	}
	before, merged, changed := entries(last), entries(own), false
	for name, entry := range entries(refreshed) {
		theirs, present := merged[name]
		if !present || same(entry, before[name]) {
			continue
		}
		if same(theirs, before[name]) || blanked(theirs) {
			merged[name], changed = entry, true
		}
	}
	if !changed || flat(own) {
		return own
	}
	return encode(merged)
}

func encode(byName map[string]json.RawMessage) []byte {
	data, _ := json.MarshalIndent(byName, "", "  ") // Each entry was read as JSON.
	return data
}

func entries(login []byte) (byName map[string]json.RawMessage) {
	_ = json.Unmarshal(login, &byName) // What is not an object has none.
	return byName
}

// blanked reports whether an entry has a token that is there but empty, which
// is how Claude Code marks a refresh that was refused.
func blanked(entry json.RawMessage) bool {
	fields := entries(entry)
	return slices.ContainsFunc(tokenFields, func(name string) bool { return string(fields[name]) == `""` })
}

// flat reports whether the whole login is one entry, whose fields belong together.
func flat(login []byte) bool {
	fields := entries(login)
	return slices.ContainsFunc(tokenFields, func(name string) bool { return fields[name] != nil })
}

// same reports whether two values are equal but for their spacing and order.
func same(a, b json.RawMessage) bool {
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // One that is absent is null.
	return reflect.DeepEqual(x, y)
}
