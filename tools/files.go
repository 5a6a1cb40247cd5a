package tools

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/spell"
	"github.com/qcr-ci/qcr-ci/tools/search"
)

const maxFileBytes = 32 << 20

var (
	errFileTooLarge = errors.New("the limit for a written or edited file is 32 MiB; use Shell for a larger one")
	errPlaceholder  = errors.New("a [REDACTED:qcr:…] placeholder stands for a secret and cannot be written or run; " +
		"EditFile changes the text around one and keeps the secret")

	requiredPath = param{name: "path", kind: kindString}
	optionalPath = param{name: "path", kind: kindString, optional: true}

	versionSeed = maphash.MakeSeed()
)

func checkNoPlaceholder(text string) error {
	if secrets.HasPlaceholder(text) {
		return errPlaceholder
	}
	return nil
}

func (t *Tool) takesPath() bool {
	return slices.ContainsFunc(t.params, func(p param) bool { return p.name == "path" })
}

// preparePath expands "~" in the input itself, so that the gate has nothing to guess.
func (c *Call) preparePath() error {
	const maxPathBytes = 4096
	path := c.args.text("path")
	if len(path) > maxPathBytes || strings.Contains(path, "\x00") {
		return fmt.Errorf("a path has at most %d bytes and no NUL", maxPathBytes)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home := host.Getenv(c.set.env.Secrets.Environ(), "HOME")
		if home == "" {
			return errors.New("HOME is not set, so give the path without ~")
		}
		c.args["path"] = home + path[1:]
	}
	c.path = c.resolvePath()
	return nil
}

func (c Call) resolvePath() string {
	path := c.args.text("path")
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	if c.Tool.noFollow && name != "" {
		return filepath.Join(host.Resolve(c.set.env.Cwd, folder), name)
	}
	return host.Resolve(c.set.env.Cwd, path)
}

// relative shortens a resolved path for the model.
func (s *Set) relative(path string) string {
	if path == s.env.Cwd {
		return "."
	}
	return strings.TrimPrefix(path, s.env.Cwd+"/")
}

// open opens the call's file or folder.
func (c Call) open() (*os.File, fs.FileInfo, error) {
	file, err := c.set.env.Limits.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = c.notFound()
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// openFile is open for the tools that take no folder.
func (c Call) openFile() (*os.File, int64, error) {
	file, info, err := c.open()
	if err != nil {
		return nil, 0, err
	}
	if info.IsDir() {
		file.Close()
		return nil, 0, fmt.Errorf("%s is a folder; Ls lists it", c.set.relative(c.path))
	}
	return file, info.Size(), nil
}

type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == fs.ErrNotExist }

func (c Call) notFound() error {
	message := c.set.relative(c.path) + " does not exist"
	folder := filepath.Dir(c.path)
	entries, _ := search.ReadFolder(c.set.env.Limits, folder)
	if len(entries) == 0 {
		return notFoundError(message + "; Glob finds a file by its name")
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	nearest := filepath.Join(folder, spell.Nearest(filepath.Base(c.path), names))
	return notFoundError(message + "; the nearest name in that folder is " + c.set.relative(nearest))
}

// load returns the whole of a file that is about to be changed. It fails if the file has changed
// since the agent read it.
func (c Call) load() ([]byte, error) {
	file, size, err := c.openFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > maxFileBytes {
		return nil, errFileTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, maxFileBytes+1)); err != nil {
		return nil, err
	}
	if known, ok := c.set.version(c.path); ok && known != maphash.Bytes(versionSeed, data.Bytes()) {
		return nil, fmt.Errorf("%s has changed since you read it; read it again with ReadFile first",
			c.set.relative(c.path))
	}
	return data.Bytes(), nil
}

func (c Call) store(text string) error {
	if len(text) > maxFileBytes {
		return errFileTooLarge
	}
	if err := c.set.env.Limits.WriteFile(c.path, []byte(text)); err != nil {
		return err
	}
	s := c.set
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, wasRead := s.versions[c.path]; wasRead {
		s.versions[c.path] = maphash.String(versionSeed, text)
	}
	s.changed.add(s.relative(c.path))
	return nil
}

func (s *Set) version(path string) (version uint64, known bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	version, known = s.versions[path]
	return version, known
}

// checkText returns an error if a file that starts with these bytes cannot be shown as text.
func checkText(start []byte) error {
	const sample = 8000 // as much as git looks at
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")):
		return errors.New("the file is UTF-16; in Shell, iconv -f UTF-16 -t UTF-8 converts it")
	case bytes.IndexByte(start[:min(len(start), sample)], 0) >= 0:
		return errors.New("the file is binary; in Shell, file, strings or od can look into it")
	}
	return nil
}
