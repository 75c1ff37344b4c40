package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/messages"
)

// CountFlag adds a flag for a number above zero, since zero stands for no limit.
func CountFlag(cmd *cobra.Command, n *int, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		if *n, err = strconv.Atoi(text); err != nil || *n < 1 {
			return errors.New("write a whole number above zero")
		}
		return nil
	})
}

// DollarsFlag adds a flag for an amount above zero, since zero stands for the configured one.
func DollarsFlag(cmd *cobra.Command, usd *float64, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*usd, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || !(*usd > 0 && *usd <= messages.MaxUSD) {
			return errors.New("write US dollars above zero, such as 25 or 7.50")
		}
		return nil
	})
}

// CandidatesFlag adds --candidates.
func CandidatesFlag(cmd *cobra.Command, names *[]string) {
	usage := fmt.Sprintf("have up to %d agents or presets work on it at once, and keep the best change; "+
		"`NAMES` such as claude,codex,cheap", messages.MaxCandidates)
	cmd.Flags().Func("candidates", usage, func(text string) error {
		if len(CommaList(text)) == 0 {
			return errors.New("name agents or presets, such as claude,codex")
		}
		*names = append(*names, CommaList(text)...)
		return nil
	})
}

// CommaList returns the words of a list such as "a,b, c".
func CommaList(text string) []string {
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}

// AsStrings returns values as plain strings.
func AsStrings[S ~string](values []S) []string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	return names
}

// Arguments accepts exactly the named arguments. A last name that ends in
// "..." may repeat.
func Arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch n := len(names); {
		case len(args) < n:
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names[len(args):], " and "))
		case len(args) > 0 && n == 0 && cmd.HasSubCommands():
			return fmt.Errorf("%s has no command %.40q", cmd.Name(), args[0])
		case len(args) > 1 && slices.Equal(names, []string{"ID"}):
			return fmt.Errorf("unexpected argument %.40q; %s takes one ID", args[1], cmd.Name())
		case len(args) > n && (n == 0 || !strings.HasSuffix(names[n-1], "...")):
			return fmt.Errorf("unexpected argument %.40q; put text that has spaces in quotes", args[n])
		default:
			return nil
		}
	}
}
