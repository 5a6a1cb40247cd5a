package repo

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// shadow returns git on a directory of our own, which commands cannot reach. It converts line endings
// as the checkout's does, but defines no filter or diff driver, so it may read files' content.
func (s *snapshot) shadow() git { return git{s.repo, filepath.Join(s.dir, "shadow"), s.dir} }

func (s *snapshot) objectFormat() string {
	return cmp.Or(s.repo.config.get("extensions.objectformat"), "sha1")
}

func (s *snapshot) idLength() int {
	if s.objectFormat() == "sha256" {
		return 2 * sha256.Size
	}
	return 2 * sha1.Size
}

func (s *snapshot) makeShadow() error {
	// Loose objects are read once, so they are not compressed.
	settings := "[core]\nlooseCompression = 0\nfsync = none\nsafecrlf = false\n"
	if s.objectFormat() != "sha1" {
		settings += "repositoryFormatVersion = 1\n"
		settings += configEntry{Key: "extensions.objectformat", Value: s.objectFormat()}.block()
	}
	inherited := []string{"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.precomposeunicode"}
	for _, key := range inherited {
		if value := s.repo.config.get(key); value != "" {
			settings += configEntry{Key: key, Value: value}.block()
		}
	}
	dir := s.shadow().dir
	attributes := s.repo.userRules("core.attributesfile", "attributes", "info/attributes")
	return errors.Join(
		writeState(filepath.Join(dir, "HEAD"), "ref: refs/heads/none\n"),
		writeState(filepath.Join(dir, "config"), settings),
		writeState(filepath.Join(dir, "info/exclude"), string(s.repo.excludes())),
		// Content alone says what is binary: no attribute can hide a change from those who read the patch.
		writeState(filepath.Join(dir, "info/attributes"), string(attributes)+"* !diff\n"),
		os.Mkdir(filepath.Join(dir, "refs"), 0o777),
		os.Mkdir(filepath.Join(dir, "objects"), 0o777),
	)
}

// linkObjects lets the shadow read the saved objects, and the live ones for packs that are only held open.
func (s *snapshot) linkObjects() error {
	var dirs strings.Builder
	for _, c := range s.checkouts {
		if c.hasGit() {
			objects := c.commonPath("objects")
			dirs.WriteString(quoteConfig(s.copyOf(objects)) + "\n" + quoteConfig(objects) + "\n")
		}
	}
	return writeState(filepath.Join(s.shadow().dir, "objects/info/alternates"), dirs.String())
}

func (r *Repo) tracksModes() bool {
	value, err := strconv.ParseBool(r.config.get("core.filemode"))
	return value || err != nil
}

func writeState(path, text string) error {
	return withParents(path, func() error { return os.WriteFile(path, []byte(text), 0o600) })
}
