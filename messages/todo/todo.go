// Package todo reads a project's TODO.md, picks its items by target, and ticks them.
package todo

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/messages"
)

// File is the list's path in a repository.
const File = "TODO.md"

// A Priority is the heading that an item stands under. It is empty under any other.
type Priority string

// ranks lists the priorities, first dispatched first.
var ranks = []Priority{"critical", "high", "medium", "", "low"}

// An Item is one `- [ ]` line and what is indented under it.
type Item struct {
	Title    string // the line's text, without the tags and gh:N at either end
	Notes    string // what is indented under it, with its sub-items but the manual ones
	Line     int    // from 1
	Issue    int    // from gh:N
	Priority Priority
	Tags     []string // in lower case, without the #
	Done     bool     // it is ticked, or an item that it is part of is
	Manual   bool     // it has the tag #manual, or an item that it is part of has

	box  int // the offset in the file of the character between its brackets
	last int // the last line of its notes
}

// Text returns the item as a request.
func (i Item) Text() string { return strings.TrimSpace(i.Title + "\n\n" + i.Notes) }

// Ref returns what a task keeps of the item.
func (i Item) Ref() *messages.Item {
	return &messages.Item{Title: i.Title, Line: i.Line, Issue: i.Issue}
}

// closed says why no agent may work on the item, or returns nil.
func (i Item) closed() error {
	switch {
	case i.Done:
		return fmt.Errorf("%.80q is already ticked in %s", i.Title, File)
	case i.Manual:
		return fmt.Errorf("%.80q is marked #manual in %s, so it is never dispatched", i.Title, File)
	default:
		return nil
	}
}

// A List is the items of one file, in its order.
type List struct {
	Items []Item
	// byTitle has, for each folded title, the index of the first open item, or else of the first.
	byTitle map[string]int
}

func (l *List) add(item Item) {
	title := fold(item.Title)
	if first, ok := l.byTitle[title]; !ok || l.Items[first].closed() != nil && item.closed() == nil {
		l.byTitle[title] = len(l.Items)
	}
	l.Items = append(l.Items, item)
}

// Open returns the first open item with that title, in any case and spacing.
// The error says whether it is ticked, manual or gone.
func (l *List) Open(title string) (Item, error) {
	i, ok := l.byTitle[fold(title)]
	if !ok {
		return Item{}, fmt.Errorf("%.80q is gone from %s", title, File)
	}
	return l.Items[i], l.Items[i].closed()
}

// Tick returns a copy of data in which the item that Open finds is ticked, and
// no other byte differs. With no such item it returns data and false.
func Tick(data []byte, title string) ([]byte, bool) {
	list, err := Parse(data)
	if err != nil {
		return data, false
	}
	item, err := list.Open(title)
	if err != nil {
		return data, false
	}
	_, width := utf8.DecodeRune(data[item.box:])
	return slices.Concat(data[:item.box], []byte("x"), data[item.box+width:]), true
}

func fold(title string) string { return strings.ToLower(strings.Join(strings.Fields(title), " ")) }
