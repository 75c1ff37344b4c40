package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// linesByKey returns the first submission that has each key, by the entry of `after` that names it.
func linesByKey(all []messages.Submission) map[string]int {
	lines := map[string]int{}
	for i, s := range slices.Backward(all) {
		if s.Key != "" {
			lines[messages.KeyPrefix+s.Key] = i
		}
	}
	return lines
}

// markKeys marks each entry of `after` that is a line's key as one, since it may look like an id.
func markKeys(all []messages.Submission) {
	lines := linesByKey(all)
	for i := range all {
		all[i].After = slices.Clone(all[i].After)
		for j, name := range all[i].After {
			if _, isKey := lines[messages.KeyPrefix+name]; isKey {
				all[i].After[j] = messages.KeyPrefix + name
			}
		}
	}
}

// sendingOrder returns the submissions' places, each after those that it builds on and otherwise as they are.
func sendingOrder(all []messages.Submission) (order []int, _ error) {
	lines := linesByKey(all)
	begun, placed := make([]bool, len(all)), make([]bool, len(all))
	var path []string
	var place func(i int) error
	place = func(i int) error {
		if placed[i] {
			return nil
		} else if path = append(path, all[i].Key); begun[i] {
			cycle := strings.Join(path[slices.Index(path, all[i].Key):], " after ")
			return fmt.Errorf("the tasks come after each other in a cycle: %s", messages.Head(cycle, messages.MaxField))
		}
		begun[i] = true
		for _, name := range all[i].After {
			if under, isLine := lines[name]; isLine {
				if err := place(under); err != nil {
					return err
				}
			}
		}
		placed[i], order, path = true, append(order, i), path[:len(path)-1]
		return nil
	}
	for i := range all {
		if err := place(i); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// submitInOrder is SubmitAll for submissions that may name later ones. The tickets are in the given order.
func submitInOrder(ctx context.Context, c *client.Client, all []messages.Submission) ([]client.Ticket, error) {
	order, err := sendingOrder(all)
	if err != nil {
		return nil, err
	}
	sorted := make([]messages.Submission, len(all))
	for n, i := range order {
		sorted[n] = all[i]
	}
	sent, err := c.SubmitAll(ctx, sorted)
	tickets := make([]client.Ticket, len(sent))
	for n, ticket := range sent {
		tickets[order[n]] = ticket
	}
	return tickets, err
}
