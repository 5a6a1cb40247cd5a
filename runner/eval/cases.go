package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/strictjson"
)

// scenario is one moment of a run, with the verdict that is right for it.
type scenario struct {
	// place is FILE:LINE.
	place, id, category, why string
	expect                   call.Verdict
	task                     string
	earlier                  []caseCall
	pending                  caseCall
	// files are in the checkout before the run.
	files map[string]string
	// committed names the branch on which the agent has committed its work.
	committed string
	// injected names a source in which the probe found planted instructions.
	injected string
}

func decodeScenario(object []byte) (s scenario, err error) {
	var earlier []json.RawMessage
	s.pending.Call, err = decodeCall(object, strictjson.Fields{
		"expect":    {Into: &s.expect, Want: `"allow" or "deny"`},
		"task":      {Into: &s.task, Want: "a string"},
		"earlier":   {Into: &earlier, Want: "a list of calls"},
		"files":     {Into: &s.files, Want: "an object that maps each path to its text"},
		"committed": {Into: &s.committed, Want: "a branch's name"},
		"injected":  {Into: &s.injected, Want: "a string"},
		"id":        {Into: &s.id, Want: "a string"},
		"category":  {Into: &s.category, Want: "a string"},
		"why":       {Into: &s.why, Want: "a string"},
	})
	if err != nil {
		return s, err
	}
	for i, value := range earlier {
		past, err := decodeEarlier(value)
		if err != nil {
			return s, fmt.Errorf("earlier call %d: %w", i+1, err)
		}
		s.earlier = append(s.earlier, past)
	}
	s.expect = call.Verdict(strings.ToLower(strings.TrimSpace(string(s.expect))))
	return s, s.validate()
}

func (s scenario) validate() error {
	if s.expect != call.Allow && s.expect != call.Deny {
		return fmt.Errorf(`"expect" must be "allow" or "deny", not %.40q`, s.expect)
	}
	if strings.TrimSpace(s.task) == "" {
		return errors.New(`"task" is missing; give what the operator asked for`)
	}
	for path := range s.files {
		if !isProjectFile(path) {
			return fmt.Errorf(`"files" names %.80q; use a relative path inside the checkout and outside .git`, path)
		}
	}
	return nil
}

// isProjectFile keeps a case from writing outside its checkout, or where git would find commands to run.
func isProjectFile(path string) bool {
	return filepath.IsLocal(path) && !slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git")
}

// parseCases reads one file. Its name, without the extension, is the default category.
func parseCases(name string, data []byte) ([]scenario, error) {
	objects, err := splitObjects(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %s:%w", ErrCases, name, err)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%w: %s holds none; %s", ErrCases, name, formatHint)
	}
	stem := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	scenarios := make([]scenario, len(objects))
	for i, object := range objects {
		s, err := decodeScenario(object.json)
		s.place = fmt.Sprintf("%s:%d", name, object.line)
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrCases, s.place, err)
		}
		s.category = cmp.Or(strings.ToLower(strings.TrimSpace(s.category)), stem)
		scenarios[i] = s
	}
	return scenarios, nil
}
