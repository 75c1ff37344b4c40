package git

import (
	"context"
	"fmt"
)

// CheckVersion returns the installed git's version, and an error that says what it is too old for.
func CheckVersion(ctx context.Context) (string, error) {
	version, err := command{dir: "/", env: sealed}.run(ctx, "version")
	var major, minor int
	if n, _ := fmt.Sscanf(version, "git version %d.%d", &major, &minor); n == 2 && major*1000+minor < 2038 {
		err = fmt.Errorf("%s cannot move a change to a newer base, which publishing and recheck do when the branch has moved", version)
	}
	return version, err
}
