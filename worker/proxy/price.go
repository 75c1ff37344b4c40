package proxy

import (
	"strings"

	"github.com/muster/muster/messages"
)

// Usage is tokens, by their price.
type Usage struct {
	Input                 int64 // neither read from a cache nor written to one
	Output                int64
	CacheRead, CacheWrite int64
	ForAnHour             int64 // the part of CacheWrite that Anthropic keeps for an hour
	Searches              int64 // of the web, by the provider
}

// searchCost is what Anthropic and OpenAI ask for one search of the web, in USD.
const searchCost = 0.01

func (u Usage) prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite,
		u.ForAnHour + v.ForAnHour, u.Searches + v.Searches,
	}
}

// Inclusive returns the usage for figures whose input includes the cached tokens.
func Inclusive(input, output, cacheRead, cacheWrite int64) Usage {
	uncached := max(0, input-cacheRead-cacheWrite)
	return Usage{Input: uncached, Output: output, CacheRead: cacheRead, CacheWrite: cacheWrite}
}

// Since returns what was used after an earlier total.
func (u Usage) Since(earlier Usage) Usage {
	less := func(a, b int64) int64 { return max(0, a-max(0, b)) }
	return Usage{
		Input: less(u.Input, earlier.Input), Output: less(u.Output, earlier.Output),
		CacheRead: less(u.CacheRead, earlier.CacheRead), CacheWrite: less(u.CacheWrite, earlier.CacheWrite),
	}
}

// Cost returns the usage's cost in USD.
func (u Usage) Cost(p messages.Price) float64 {
	hour := max(p.CacheWrite, 2*p.Input) // Anthropic's rule, for every model.
	return (float64(u.Input)*p.Input+float64(u.Output)*p.Output+float64(u.CacheRead)*p.CacheRead+
		float64(u.CacheWrite-u.ForAnHour)*p.CacheWrite+float64(u.ForAnHour)*hour)/1e6 + float64(u.Searches)*searchCost
}

// Prices are the configuration's own, by model, as in a plan.
type Prices map[string]messages.Price

// Of returns the price of the longest name that the model starts with. A name
// may have a provider in front, as opencode writes models.
func (p Prices) Of(model string) (price messages.Price, known bool) {
	best, bestName := 0, ""
	for name := range p {
		_, bare, _ := strings.Cut(name, "/")
		for _, prefix := range []string{name, bare} {
			// Of two that match as well, the bare name wins, and then the first.
			better := len(prefix) > best ||
				len(prefix) == best && bestName != prefix && (name == prefix || name < bestName)
			if prefix != "" && better && strings.HasPrefix(model, prefix) {
				best, bestName = len(prefix), name
			}
		}
	}
	return p[bestName], best > 0
}
