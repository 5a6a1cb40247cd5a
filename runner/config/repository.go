package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
)

// Restrict applies the settings files of the repository at root. A repository cannot grant
// itself anything: it may add denials and protected paths and lower limits. Every other key
// is named in Ignored.
func (s *Settings) Restrict(root string) error {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		path := filepath.Join(root, ".qcr", name)
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			continue
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a regular file; replace it, or skip it with --no-repo-config", path)
		}
		if named, err := os.Stat(s.Settings); err == nil && os.SameFile(info, named) {
			continue // The operator named this file with --settings, so it is trusted.
		}
		layer, err := fileLayer(path)
		if err != nil {
			return err
		}
		for _, e := range layer {
			if err := s.tighten(e); err != nil {
				return fmt.Errorf("%s: %w", e.origin, err)
			}
		}
	}
	return nil
}

func (s *Settings) tighten(e entry) error {
	keys := s.keys()
	current, known := keys[e.name]
	why := "a repository may only add always_deny and protected_paths and lower limits; use --settings"
	switch e.name {
	case "safety_classifier.always_deny", "safety_classifier.protected_paths":
		return e.apply(current)
	case "max_turns", "timeout", "max_tokens", "max_cost",
		"max_consecutive_blocks", "max_total_blocks", "max_verify_rounds":
		trial := *s
		asked := trial.keys()[e.name]
		if err := e.apply(asked); err != nil {
			return err
		}
		if effectiveLimit(e.name, asked) < effectiveLimit(e.name, current) {
			s.Lowered = append(s.Lowered, e.origin+" lowers this limit; only --no-repo-config lifts it")
		}
		if effectiveLimit(e.name, asked) <= effectiveLimit(e.name, current) {
			return e.apply(current)
		}
		why = "a repository may lower a limit, not raise it"
	}
	if !known {
		why = unknownKey(e.name, keys).Error()
	}
	s.Ignored = append(s.Ignored, fmt.Sprintf("%s is ignored: %s", e.origin, why))
	return nil
}

// effectiveLimit is what a limit allows at most. Zero turns a limit off, except for verify rounds.
func effectiveLimit(name string, limit key) float64 {
	if limit.number() == 0 && name != "max_verify_rounds" {
		return math.Inf(1)
	}
	return limit.number()
}
