package schema

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/messages"
)

func types(names ...string) *schema {
	if len(names) == 1 {
		return &schema{Type: names[0]}
	}
	return &schema{Types: names}
}

func enum[S ~string](words ...S) *schema {
	s := &schema{}
	for _, word := range words {
		s.Enum = append(s.Enum, string(word))
	}
	return s
}

// message returns the schema of a Go type's JSON.
func message[T any](title string) *schema {
	s := must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[json.RawMessage]():   {},
		reflect.TypeFor[messages.Nullable](): types("null", "string"),
		reflect.TypeFor[messages.OwnRun]():   types("object"), // between `muster run` and its worker
		reflect.TypeFor[messages.State]():    enum(messages.States...),
		reflect.TypeFor[messages.Priority](): enum(messages.Priorities...),
		reflect.TypeFor[messages.Tier]():     enum(messages.Tiers...),
	}}))
	s.Title = title
	allowUnknownFields(s)
	comments().describe(s, reflect.TypeFor[T]())
	return s
}

func allowUnknownFields(s *schema) {
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	for _, property := range s.Properties {
		allowUnknownFields(property)
	}
	if s.Items != nil {
		allowUnknownFields(s.Items)
	}
}

func submission() *schema {
	s := message[messages.Submission]("A submission")
	for _, id := range []string{"key", "channel_id", "user_id", "room_name"} {
		s.Properties[id].Type, s.Properties[id].Types = "", []string{"string", "integer"}
	}
	return s
}

func event() *schema {
	s := message[messages.Event]("An event")
	s.Required = []string{"seq", "type", "time"} // the embedded parts belong to some types only
	return s
}

func review() *schema {
	s := message[messages.Review]("A review")
	s.Properties["action"].Enum = enum(
		messages.Approve, messages.Reject, messages.Rework, messages.Pick, messages.Cancel,
	).Enum
	return s
}
