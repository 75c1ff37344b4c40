package cli

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/lead/config"
)

// ConfigFlag adds --config, whose value is for LoadConfig.
func ConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "",
		"read the configuration from `FILE` (default: ./muster.yaml, if there is one)")
}

// LoadConfig reads the file that --config names, or the default one.
func LoadConfig(flag string) (*config.Config, error) {
	loaded, err := config.Load(config.Find(flag), config.Options{})
	if err != nil {
		return nil, Usage(err)
	}
	return loaded, nil
}
