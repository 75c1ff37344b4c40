package cli

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/messages"
)

// maxJSONLine holds the longest text with every byte escaped, and its fields.
const maxJSONLine = 8 * messages.MaxText

// read calls use with a text file, or with standard input for "-". It returns
// at Ctrl-C even if the read still blocks. Any error is bad usage.
func (s *Streams) read(path string, use func(r io.Reader, name string) error) error {
	r, name := s.In, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return Usage(err)
		}
		defer func() { _ = file.Close() }() // it was only read
		r, name = file, path
	}
	done := make(chan error, 1)
	go func() { done <- use(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), name) }()
	select {
	case err := <-done:
		return err
	case <-s.Stop.Done():
		return s.Stop.Err()
	}
}

// ReadText returns all of a file, or of standard input for "-".
func (s *Streams) ReadText(path string) (string, error) {
	var text []byte
	err := s.read(path, func(r io.Reader, name string) (err error) {
		text, err = io.ReadAll(io.LimitReader(r, messages.MaxText+1))
		switch {
		case err != nil:
			return Usagef("read %s: %w", name, err)
		case len(text) > messages.MaxText:
			return Usagef("%s holds more than the limit of 512 KiB; "+
				"put the bulk in the repository, and name it in the text", name)
		case !utf8.Valid(text):
			return Usagef("%s is not UTF-8; save it as UTF-8", name)
		default:
			return nil
		}
	})
	if err != nil {
		return "", err
	}
	return string(text), nil
}

// TaskText returns the text that a TEXT|- argument stands for.
func (s *Streams) TaskText(argument string) (string, error) {
	if argument == "-" {
		return s.ReadText("-")
	}
	return argument, nil
}

// ReadJSONLines calls each for the lines of a file, or of standard input for
// "-", that are not blank. An error names the line.
func (s *Streams) ReadJSONLines(path string, each func(line []byte) error) error {
	return s.read(path, func(r io.Reader, name string) error {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxJSONLine)
		lines.Split(scanAnyLines)
		number := 1
		for ; lines.Scan(); number++ {
			var err error
			switch line := bytes.TrimSpace(lines.Bytes()); {
			case len(line) == 0:
			case !utf8.Valid(line):
				err = errors.New("this is not UTF-8; save the file as UTF-8")
			case line[0] == '[':
				err = errors.New("this is a JSON array; put one object on each line, as `jq -c '.[]'` does")
			case line[0] != '{':
				err = errors.New(`each line must be one JSON object, such as {"text": "fix the failing test"}`)
			default:
				err = each(line)
			}
			if err != nil {
				return Usagef("%s, line %d: %w", name, number, err)
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			return Usagef("%s, line %d: the line is longer than the limit of 4 MiB", name, number)
		} else if err != nil {
			return Usagef("read %s: %w", name, err)
		}
		return nil
	})
}

// scanAnyLines is bufio.ScanLines for lines that may also end in a lone carriage return.
func scanAnyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}
