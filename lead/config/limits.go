package config

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

func readLimits(v value, limits *policy.Limits) {
	v.fields(fields{
		"run_timeout":    into(&limits.RunTimeout, value.timeout),
		"verify_timeout": into(&limits.VerifyTimeout, value.timeout),
		"idle_timeout":   into(&limits.IdleTimeout, value.timeout),
		"run_budget":     into(&limits.RunBudget, value.dollars),
		"batch_budget":   into(&limits.BatchBudget, value.dollars),
		"daily_budget":   into(&limits.DailyBudget, value.dollars),
		"memory":         into(&limits.Memory, value.size),
		"processes":      into(&limits.Processes, value.count),
	})
}

// readPrices takes any name, since a model's may hold slashes and colons.
func readPrices(v value) map[string]messages.Price {
	prices := map[string]messages.Price{}
	v.pairs(func(model, v value) {
		model.checkVisible()
		p := messages.Price{Input: -1, Output: -1, CacheRead: -1, CacheWrite: -1}
		v.fields(fields{
			"input":       into(&p.Input, value.price),
			"output":      into(&p.Output, value.price),
			"cache_read":  into(&p.CacheRead, value.price),
			"cache_write": into(&p.CacheWrite, value.price),
		})
		if p.Input < 0 || p.Output < 0 {
			model.fail("%.80q needs `input` and `output`, in US dollars for a million tokens", model.text)
		}
		for _, cached := range []*float64{&p.CacheRead, &p.CacheWrite} {
			if *cached < 0 {
				*cached = p.Input
			}
		}
		prices[model.text] = p
	})
	return prices
}

func (v value) price() float64 {
	if usd, err := strconv.ParseFloat(v.text, 64); err == nil && usd == 0 {
		return 0
	}
	return v.dollars()
}

func (v value) count() int {
	n, err := strconv.Atoi(v.text)
	if err != nil || n < 1 {
		v.mustBe("a whole number above zero")
	}
	return n
}

// size refuses a bare number, which people write for megabytes.
func (v value) size() int64 {
	n, err := humanize.ParseBytes(v.text)
	if err != nil || v.kind != text || n < 1<<20 || n > math.MaxInt64 {
		v.mustBe("a size with a unit, such as 512MiB or 4GB")
	}
	return int64(n)
}

func (v value) retention() time.Duration {
	count, inDays := strings.CutSuffix(v.text, "d")
	days, err := strconv.ParseUint(count, 10, 15)
	if inDays && err == nil && days > 0 && v.kind == text {
		return time.Duration(days) * 24 * time.Hour
	}
	return v.duration(time.Second, "a time with a unit, such as 30d or 12h")
}
