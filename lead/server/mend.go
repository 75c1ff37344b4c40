package server

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/minio/highwayhash"
	nats "github.com/nats-io/nats-server/v2/server"
)

const settingsFiles = "jetstream/*/streams/*/" + nats.JetStreamMetaFile

// mendSettings finishes each write of a stream's settings that a kill has cut short.
//
// JetStream replaces the settings, and then their checksum. After a kill between the
// two it would leave the stream out for good, though none of its messages is lost.
func mendSettings(dir string) error {
	files, _ := fs.Glob(os.DirFS(dir), settingsFiles) // fails only on a bad pattern
	for _, file := range files {
		folder := filepath.Dir(filepath.Join(dir, file))
		if err := mendStream(folder); err != nil {
			return fmt.Errorf("mend the settings in %s: %w", folder, err)
		}
	}
	return nil
}

func mendStream(folder string) error {
	settings, err := os.ReadFile(filepath.Join(folder, nats.JetStreamMetaFile))
	if err != nil {
		return err
	}
	name := filepath.Base(folder)
	key := sha256.Sum256([]byte(name))
	digest, err := highwayhash.New64(key[:])
	if err != nil {
		return err
	}
	digest.Write(settings)
	sum, path := hex.EncodeToString(digest.Sum(nil)), filepath.Join(folder, nats.JetStreamMetaFileSum)
	stored, _ := os.ReadFile(path) // a kill as the stream was made leaves none
	if string(stored) == sum || !harmless(name, settings) {
		return nil
	}
	return renameio.WriteFile(path, []byte(sum), 0o600, renameio.WithTempDir(folder))
}

// harmless reports whether settings are whole, and would drop no message for its age
// or the stream's size. Others are damaged, and the lead names their stream as missing.
func harmless(name string, settings []byte) bool {
	var c nats.StreamConfig
	whole := json.Unmarshal(settings, &c) == nil && c.Name == name
	return whole && c.MaxAge == 0 && c.MaxMsgs == -1 && c.MaxBytes == -1
}
