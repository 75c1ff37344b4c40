package source

import (
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

// unpackTodo parses the TODO.md that a worker has read.
func unpackTodo(read *messages.ReadResult) (*todo.List, error) {
	if len(read.File) == 0 {
		return nil, fmt.Errorf("the remote has no %s at commit %.10s, or an empty one; "+
			"push one with lines such as `- [ ] what to do`", todo.File, read.Commit)
	}
	if size, _ := s2.DecodedLen(read.File); size > todo.MaxSize { // Decode reports a bad length
		return nil, todo.ErrTooLarge
	}
	data, err := s2.Decode(nil, read.File)
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", todo.File, err)
	}
	return todo.Parse(data)
}
