package proxy

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/muster/muster/messages"
)

// PricesDate says how recent the shipped prices are.
const PricesDate = "November 2026"

//go:embed prices.txt
var priceText string

// A Rate is what a model's tokens cost.
type Rate struct {
	messages.Price
	Guessed bool // the model has no price, so this is its provider's dearest

	// A prompt of more tokens than long, if that is set, multiplies the prices.
	long                  int64
	longInput, longOutput float64
}

// OfCall returns the cost of one call.
func (r Rate) OfCall(u Usage) float64 {
	p := r.Price
	if r.long > 0 && u.prompt() > r.long {
		p.Input, p.CacheRead, p.CacheWrite = p.Input*r.longInput, p.CacheRead*r.longInput, p.CacheWrite*r.longInput
		p.Output *= r.longOutput
	}
	return u.Cost(p)
}

// A priceList is the shipped prices.
type priceList struct {
	byModel map[string]Rate
	dearest map[string]Rate // by maker
}

var shipped = sync.OnceValue(func() priceList {
	list := priceList{map[string]Rate{}, map[string]Rate{}}
	for line := range strings.Lines(priceText) {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) == "" {
			continue
		}
		var maker, model string
		var r Rate
		n, _ := fmt.Sscan(line, &maker, &model, &r.Input, &r.Output, &r.CacheRead, &r.CacheWrite,
			&r.long, &r.longInput, &r.longOutput)
		if n != 6 && n != 9 {
			panic("prices.txt has a malformed row: " + line)
		}
		list.byModel[model] = r
		if r.Guessed = true; r.Output > list.dearest[maker].Output {
			list.dearest[maker] = r
		}
	}
	return list
})

// release matches an ending that names a release of a model, and not another model.
var release = regexp.MustCompile(
	`(-preview|-latest|-customtools|[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d\d-\d{4}|-00\d|\[1m\])$`)

// of finds a model by its whole name: a newer one whose name only starts alike may cost far more.
func (l priceList) of(model string) (Rate, bool) {
	for name := path.Base(model); ; name = release.ReplaceAllString(name, "") {
		if r, ok := l.byModel[name]; ok || !release.MatchString(name) {
			return r, ok
		}
	}
}

// Known returns a model's own price in p, or else the shipped one.
func (p Prices) Known(model string) (Rate, bool) {
	if price, ok := p.Of(model); ok {
		return Rate{Price: price}, true
	}
	return shipped().of(model)
}

// Rate returns a model's known price, or else that of the API's dearest model.
func (p Prices) Rate(api *API, model string) Rate {
	if r, ok := p.Known(model); ok {
		return r
	}
	return shipped().dearest[api.maker]
}

// tierFactor is what a faster tier of service multiplies a call's cost by. Priority is twice the
// standard for most models. Any other counts as the dearest that is announced, OpenAI's ultrafast.
func tierFactor(tier string) float64 {
	switch strings.ToLower(tier) {
	case "", "auto", "default", "standard", "standard_only", "flex":
		return 1
	case "priority", "fast":
		return 2
	}
	return 6
}
