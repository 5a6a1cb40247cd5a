package repo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/qcr-ci/qcr-ci/safety/ci"
	"github.com/qcr-ci/qcr-ci/safety/host"
	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

const (
	journalSuffix = ".credentials"
	// liftedNote tells a reader where the credentials went, and the next run that this is still
	// the file that they came from.
	liftedNote = "# qcr-ci holds this file's credentials until its run ends; " +
		"if it was killed, its next run puts them back\n"
)

// liftedCredentials holds the credentials that were taken out of git's config for the run. It is saved as a JSON
// journal before any config file is written, so that they survive a kill at any point. A later release
// may read the journal, so its keys must not change.
type liftedCredentials struct {
	Files []liftedFile `json:"Files"`

	repo        *Repo
	journal     string
	credentials []credential
}

type liftedFile struct {
	Path     string `json:"Path"`
	Original []byte `json:"Original"`
	Lifted   []byte `json:"Lifted"` // the text without the credentials
}

func readJournal(path string) *liftedCredentials {
	l := &liftedCredentials{journal: path}
	data, _ := readFile(path)
	_ = json.Unmarshal(data, l) // a torn journal means that nothing was lifted yet
	return l
}

// isNeeded reports whether any of the files still lacks its credentials.
func (l *liftedCredentials) isNeeded() bool {
	return slices.ContainsFunc(l.Files, func(f liftedFile) bool {
		data, _ := readFile(f.Path)
		return bytes.Contains(data, []byte(liftedNote))
	})
}

func (run *Run) liftCredentials() error {
	r, left := run.repo, readJournal(run.prefix+journalSuffix)
	if left.repo = r; left.isNeeded() {
		run.repairs = append(run.repairs,
			"put back the git credentials that a killed run had lifted from this checkout")
	}
	if err := left.restore(true); err != nil {
		return err
	}
	l := &liftedCredentials{repo: r, journal: left.journal}
	run.lifted = l
	for _, path := range r.configFiles() {
		data, _ := readFile(path)
		if found := r.credentialsIn(path, data); len(found) > 0 {
			l.credentials = append(l.credentials, found...)
			l.Files = append(l.Files, liftedFile{path, data, withoutCredentials(data, found)})
		}
	}
	if len(l.Files) == 0 {
		return nil
	}
	journal, err := json.Marshal(l)
	if err == nil {
		err = os.WriteFile(l.journal, journal, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot set the checkout's credentials aside: %w", err)
	}
	for _, f := range l.Files {
		if err := r.rewrite(f.Path, f.Lifted); err != nil {
			run.repairs = append(run.repairs, fmt.Sprintf("commands can read the git credentials in %s, since it "+
				"cannot be rewritten (%v); make it writable, or check out without keeping them", f.Path, err))
		}
	}
	return nil
}

func withoutCredentials(data []byte, found []credential) []byte {
	var edits []textEdit
	for _, c := range found {
		standIn := ""
		if c.cleanValue != "" {
			standIn = configEntry{Key: c.Key, Value: c.cleanValue}.line()
		}
		edits = append(edits, textEdit{c.text, standIn})
		_, subsection, _ := c.parts()
		if _, secret := secrets.SplitURL(subsection); secret != "" {
			edits = append(edits, textEdit{c.header, ""})
		}
	}
	return appendLines(applyEdits(data, edits), liftedNote)
}

func appendLines(data []byte, lines string) []byte {
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, '\n')
	}
	return append(data, lines...)
}

// restore returns the credentials to their files. After a killed run it leaves alone a file that
// has been recreated since.
func (l *liftedCredentials) restore(afterKill bool) error {
	for _, f := range l.Files {
		now, _ := readFile(f.Path)
		recreated := afterKill && !bytes.Contains(now, []byte(liftedNote))
		if !stampOf(f.Path).isFile() || bytes.Equal(now, f.Original) || recreated {
			continue
		}
		if err := l.repo.rewrite(f.Path, l.repo.withCredentials(f, now)); err != nil {
			return fmt.Errorf("cannot put the git credentials back in %s; the next run tries again: %w", f.Path, err)
		}
	}
	if err := os.Remove(l.journal); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// withCredentials returns the file's current text with its credentials back. It keeps what has
// changed meanwhile, a newer credential included.
func (r *Repo) withCredentials(f liftedFile, now []byte) []byte {
	if bytes.Equal(now, f.Lifted) {
		return f.Original
	}
	now = bytes.ReplaceAll(now, []byte(liftedNote), nil)
	entries, _ := parseConfig(now)
	newer := r.credentialsIn(f.Path, now)
	var edits []textEdit
	var blocks strings.Builder
	for _, c := range r.credentialsIn(f.Path, f.Original) {
		isStandIn := func(e configEntry) bool { return e.Key == c.Key && e.Value == c.cleanValue }
		isReplacement := func(n credential) bool { return n.keyWithoutSecret() == c.keyWithoutSecret() }
		if c.cleanValue == "" {
			if !slices.ContainsFunc(newer, isReplacement) {
				blocks.WriteString(c.block())
			}
		} else if i := slices.IndexFunc(entries, isStandIn); i >= 0 {
			edits = append(edits, textEdit{entries[i].text, c.line()})
			entries = slices.Delete(entries, i, i+1)
		}
	}
	return appendLines(applyEdits(now, edits), blocks.String())
}

// keyWithoutSecret is the same for a credential and for the one that a later job writes in its place.
func (c credential) keyWithoutSecret() string {
	clean, _ := secrets.SplitURL(c.Key)
	return clean
}

// rewrite replaces a config file's text, and keeps its owner and mode.
func (r *Repo) rewrite(path string, data []byte) error {
	if stampOf(path).is(unix.S_IFLNK) {
		path = host.RealPath(path)
	}
	v := readVersion(path)
	v.data = string(data)
	return r.writeVersion(path, v, nil)
}

// Secrets returns the credentials that were found in the checkout's config.
func (run *Run) Secrets() []string {
	var all []string
	for _, c := range run.lifted.credentials {
		all = append(all, c.secrets...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(secret string) bool { return secret == "" })
}

// UnconfinedEnv returns the variables that give git its credentials back and turn its hooks off.
func (run *Run) UnconfinedEnv() []string {
	var env []string
	var settings []secrets.GitSetting
	for _, e := range run.repo.environmentConfig() {
		settings = append(settings, secrets.GitSetting{Key: e.Key, Value: e.Value})
	}
	for _, c := range run.lifted.credentials {
		restored := c.unconfinedEntry()
		if restored.isInclude() {
			restored.Value = run.repo.included(restored)
		}
		// Submodules repeat the credential, and a server refuses a header that comes twice.
		setting := secrets.GitSetting{Key: restored.Key, Value: restored.Value}
		if !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
		// The job token only: a config file must not be able to ask for any variable, such as the model's key.
		if token := run.repo.env[ci.JobTokenVariable]; c.needsJobToken && token != "" {
			env = []string{ci.JobTokenVariable + "=" + token}
		}
	}
	noHooks := []secrets.GitSetting{{Key: "core.hooksPath", Value: os.DevNull}, {Key: "core.fsmonitor"}}
	return append(env, secrets.GitEnviron(append(settings, noHooks...))...)
}
