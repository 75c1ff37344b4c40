package operate

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/bridge"
	"github.com/muster/muster/cmd/internal/bridge/slack"
	"github.com/muster/muster/cmd/internal/bridge/telegram"
	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A chatService is what differs between the bridge commands.
type chatService struct {
	name, title, api  string
	userID, exampleID string // a pattern, and an id that matches it
	tokens            []chatToken
	open              func(api string, tokens []string) bridge.Chat
}

type chatToken struct{ variable, pattern, what string }

var chatServices = []chatService{{
	name: "slack", title: "Slack", api: slack.API, userID: `^[UW][A-Z0-9]{2,}$`, exampleID: "U012AB3CD",
	tokens: []chatToken{
		{"SLACK_BOT_TOKEN", `xoxb-[\w-]+`, "bot token (xoxb-...)"},
		{"SLACK_APP_TOKEN", `xapp-[\w-]+`, "app-level token (xapp-...)"},
	},
	open: func(api string, tokens []string) bridge.Chat { return slack.New(api, tokens[0], tokens[1]) },
}, {
	name: "telegram", title: "Telegram", api: telegram.API, userID: `^[1-9][0-9]*$`, exampleID: "123456789",
	tokens: []chatToken{{"TELEGRAM_BOT_TOKEN", `[0-9]+:[\w-]{20,}`, "bot token from @BotFather"}},
	open:   func(api string, tokens []string) bridge.Chat { return telegram.New(api, tokens[0]) },
}}

// Bridge returns `muster bridge`.
func Bridge(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bridge",
		Short:   "Take tasks and reviews from Slack or Telegram",
		Example: "  muster bridge slack --url-file slack.url --token-file slack.tokens --team U012AB3CD",
		Args:    cli.Arguments(),
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("bridge needs slack or telegram\nSee `muster bridge --help`.")
		},
	}
	for _, service := range chatServices {
		cmd.AddCommand(bridgeTo(service, streams, fleet))
	}
	return cmd
}

type bridgeOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	service chatService

	owners, team   []string
	api, tokenFile string
}

func bridgeTo(s chatService, streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &bridgeOptions{Streams: streams, fleet: fleet, service: s}
	cmd := &cobra.Command{
		Use:   s.name,
		Short: "Take tasks and reviews from " + s.title,
		Long: "Take tasks and reviews from " + s.title + ", with no public address.\n" +
			"A mention starts a task, and a further one in its thread is rework.\n" +
			"Buttons and rework need `sources: {" + s.name + ": {review: true}}` in muster.yaml.\n" +
			"Anyone whom --owner or --team does not name is a guest; the log gives the id of each who asks.",
		Example: strings.ReplaceAll("  (umask 077; muster creds bridge NAME > NAME.url)\n"+
			"  muster bridge NAME --url-file NAME.url --token-file NAME.tokens --team ", "NAME", s.name) + s.exampleID,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	var variables []string
	for _, token := range s.tokens {
		variables = append(variables, "$"+token.variable)
	}
	o.fleet.Flags(cmd)
	cmd.Flags().Lookup("url-file").Usage = "find the URL from muster creds bridge in `FILE` (default: $MUSTER_URL)"
	cmd.Flags().StringSliceVar(&o.owners, "owner", nil, "give the users with these `IDS` the tier owner")
	cmd.Flags().StringSliceVar(&o.team, "team", nil, "give the users with these `IDS` the tier team")
	cmd.Flags().StringVar(&o.tokenFile, "token-file", "",
		"find the bot's credentials in `FILE` (default: "+strings.Join(variables, " and ")+")")
	cmd.Flags().StringVar(&o.api, "api", s.api, "reach "+s.title+" at `URL`")
	return cmd
}

func (o *bridgeOptions) run(*cobra.Command, []string) error {
	s := o.service
	if u, err := url.Parse(o.api); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return cli.Usagef("--api takes a URL such as %s", s.api)
	}
	b := &bridge.Bridge{
		Owners: cli.CommaList(strings.Join(o.owners, ",")),
		Team:   cli.CommaList(strings.Join(o.team, ",")),
		Log:    o.Logger(zerolog.InfoLevel),
	}
	for _, id := range slices.Concat(b.Owners, b.Team) {
		if !regexp.MustCompile(s.userID).MatchString(id) {
			return cli.Usagef("%.16q is not a %s user id, such as %s; "+
				"the bridge's log gives the id of each person who mentions it", id, s.title, s.exampleID)
		}
	}
	tokens, err := o.findTokens()
	if err != nil {
		return err
	}
	dir, err := o.fleet.Dir()
	if err != nil {
		return err
	}
	noBridge := cli.Usagef("a bridge needs its own URL: "+
		"give the one from `muster creds bridge %s` in MUSTER_URL, or with --url-file", s.name)
	if fleetURL, err := o.fleet.URL(); err != nil {
		return err
	} else if fleetURL == "" {
		return noBridge
	}
	return o.fleet.Use(o.Stop, func(c *client.Client) error {
		if c.Identity().Role != messages.RoleBridge {
			return noBridge
		}
		b.Fleet, b.Chat, b.Dir = c, s.open(o.api, tokens), dir.BridgeDir(c.Identity().Name)
		return b.Run(o.Stop)
	})
}

// findTokens knows each token by its form, so a file may have names, quotes or comments around them.
func (o *bridgeOptions) findTokens() (tokens []string, err error) {
	s, file := o.service, o.tokenFile
	var text string
	isToken := func(t chatToken) bool { return regexp.MustCompile("^" + t.pattern + "$").MatchString(file) }
	if slices.ContainsFunc(s.tokens, isToken) {
		return nil, cli.Usagef("--token-file takes the name of a file, since any process can read another's arguments")
	} else if file != "" {
		if text, err = o.ReadText(file); err != nil {
			return nil, err
		}
	}
	for _, token := range s.tokens {
		where := file
		if file == "" {
			where, text = token.variable, os.Getenv(token.variable)
		}
		found := slices.Compact(regexp.MustCompile(token.pattern).FindAllString(text, -1))
		if len(found) == 0 {
			return nil, cli.Usagef("%s holds no %s; give it in %s, or in a file for --token-file",
				where, token.what, token.variable)
		} else if len(found) > 1 {
			return nil, cli.Usagef("%s holds more than one %s; keep only the one in use", where, token.what)
		}
		tokens = append(tokens, found[0])
	}
	return tokens, nil
}
