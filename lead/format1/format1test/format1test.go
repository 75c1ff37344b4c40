// Package format1test holds a fleet as the first release left it, for tests. See testdata/README.md.
package format1test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "embed"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

//go:embed testdata/fleet.tar.gz
var fleet []byte

// Unpack writes the fleet's files into dir. Its forge is at that URL.
func Unpack(t *testing.T, dir, forge string) {
	t.Helper()
	if err := unpack(dir, forge); err != nil {
		t.Fatal(err)
	}
}

func unpack(dir, forge string) error {
	plain, err := gzip.NewReader(bytes.NewReader(fleet))
	if err != nil {
		return err
	}
	for files := tar.NewReader(plain); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(files)
		switch path := filepath.Join(dir, file.Name); {
		case err != nil:
		case file.Typeflag == tar.TypeDir:
			err = os.MkdirAll(path, 0o700)
		case filepath.Base(path) == "muster.yaml":
			err = os.WriteFile(path, bytes.ReplaceAll(data, []byte("FORGE"), []byte("'"+forge+"'")), 0o600)
		default:
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			return err
		}
	}
}
