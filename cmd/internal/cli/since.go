package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// SinceFlag adds --since. does says what the command does with `WHEN`.
func SinceFlag(cmd *cobra.Command, since *time.Time, does string) {
	usage := does + ": a duration ago, such as 90m or 7d, or a date and time"
	cmd.Flags().Func("since", usage, func(text string) (err error) {
		*since, err = parseSince(text, time.Now())
		return err
	})
}

// parseSince reads a duration before now, or a time, which is in now's zone unless it has its own.
func parseSince(text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if count, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	layouts := []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly}
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New(`write a duration such as 90m, 48h or 7d, ` +
		`or a time such as 2026-03-01, "2026-03-01 09:00" or 2026-03-01T09:00:00Z`)
}
