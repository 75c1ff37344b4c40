package messages

import "bytes"

// An outline is the size of a JSON text, found without decoding it. It means nothing unless the text is valid.
type outline struct {
	depth   int // of the deepest array or object
	objects int
	values  int // in all arrays and objects; an empty one counts as holding one
}

// outlineOf calls item, if it is set, with each part of the outermost array or object.
func outlineOf(data []byte, item func([]byte)) (o outline) {
	depth, start := 0, 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			i = endOfString(data, i+1)
		case '{', '[':
			if c == '{' {
				o.objects++
			}
			if depth == 0 {
				start = i + 1
			}
			depth++
			o.depth, o.values = max(o.depth, depth), o.values+1
		case ',', '}', ']':
			if depth == 1 && item != nil {
				item(data[start:i])
				start = i + 1
			}
			if c == ',' {
				o.values++
			} else {
				depth--
			}
		}
	}
	return o
}

// endOfString returns the index of the quote that ends the string whose content starts at i.
func endOfString(data []byte, i int) int {
	for start := i; ; i++ {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return len(data)
		}
		i += n
		escapes := 0
		for i-escapes > start && data[i-escapes-1] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
