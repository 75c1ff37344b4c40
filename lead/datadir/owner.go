package datadir

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// CheckOwner refuses root the directory of another user, who could not read
// the files that root would leave there.
func CheckOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil // The files' modes see to anyone else.
	}
	// A volume's own folder may belong to anyone. The lock is never replaced,
	// so its owner is the user who has run muster there.
	var stat syscall.Stat_t
	err := syscall.Stat(filepath.Join(path, serverLock), &stat)
	if err != nil {
		err = syscall.Stat(path, &stat)
	}
	if err != nil || stat.Uid == 0 {
		return err
	}
	uid := strconv.FormatUint(uint64(stat.Uid), 10)
	name, sudoName := uid, "'#"+uid+"'"
	if owner, err := user.LookupId(uid); err == nil {
		name, sudoName = owner.Username, owner.Username
	}
	return fmt.Errorf("%s belongs to the user %s, who could not read what root writes there: "+
		"run the command as that user, with `sudo -u %s muster ...`", path, name, sudoName)
}
