package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// The two kinds of forge have much the same paths and fields for issues, comments
// and statuses, so one client reads those from both.

var errTooMany = fmt.Errorf("the listing has more than %d pages", maxPages)

// An account is a user, or null for one that is deleted.
type account struct{ Login string }

// at returns the address of a path under the repository.
func (f *Forge) at(path ...any) *url.URL {
	address := f.api.JoinPath("repos", f.owner, f.name)
	for _, part := range path {
		address = address.JoinPath(fmt.Sprint(part))
	}
	return address
}

func with(address *url.URL, query url.Values) *url.URL {
	all := address.Query()
	maps.Copy(all, query)
	address = new(*address)
	address.RawQuery = all.Encode()
	return address
}

// ask sends in, if that is not nil, and decodes the answer into out.
func (f *Forge) ask(ctx context.Context, method string, address *url.URL, in, out any) (http.Header, error) {
	var body io.Reader
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if in != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := f.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return response.Header, json.NewDecoder(response.Body).Decode(out)
}

func get[T any](ctx context.Context, f *Forge, address *url.URL) (out T, err error) {
	_, err = f.ask(ctx, http.MethodGet, address, nil, &out)
	return out, err
}

// A listing is a resource that comes in pages.
type listing[T any] struct {
	address *url.URL
	under   string       // the key of its items, unless it is a bare array
	size    int          // of a page; 0: the largest
	last    func(T) bool // reports whether the page that ends in this item is enough
}

// read returns the items. With errTooMany, it returns the first of them.
func (l listing[T]) read(ctx context.Context, f *Forge) (all []T, err error) {
	name, size := "per_page", cmp.Or(l.size, githubPage)
	if f.kind == Gitea {
		name, size = "limit", cmp.Or(l.size, giteaPage)
	}
	for page := 1; page <= maxPages; page++ {
		address := with(l.address, url.Values{name: {strconv.Itoa(size)}, "page": {strconv.Itoa(page)}})
		var some []T
		var wrapped map[string]json.RawMessage
		var out any = &some
		if l.under != "" {
			out = &wrapped
		}
		header, err := f.ask(ctx, http.MethodGet, address, nil, out)
		if items := wrapped[l.under]; err == nil && items != nil {
			err = json.Unmarshal(items, &some)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
		// A kept page has the Link of its time. Of Gitea's, only an empty one is surely the last.
		more := f.kind == Gitea || len(some) == size || strings.Contains(header.Get("Link"), `rel="next"`)
		if len(some) == 0 || !more || l.last != nil && l.last(some[len(some)-1]) {
			return all, nil
		}
	}
	return all, errTooMany
}

// readMost is read for a caller that can do with the first items.
func (l listing[T]) readMost(ctx context.Context, f *Forge) ([]T, error) {
	all, err := l.read(ctx, f)
	if errors.Is(err, errTooMany) {
		err = nil
	}
	return all, err
}
