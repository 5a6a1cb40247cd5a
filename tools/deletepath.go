package tools

import (
	"context"
	"errors"
	"io/fs"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func deletePathTool() *Tool {
	return &Tool{
		Name:        call.DeletePath,
		Description: "Delete (remove) a file, or a folder with all that it holds.",
		deferred:    true,
		noFollow:    true,
		params:      []param{requiredPath},
		run:         runDeletePath,
	}
}

func runDeletePath(_ context.Context, c Call) (Output, error) {
	s := c.set
	err := s.env.Limits.Remove(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = c.notFound()
	}
	if err != nil {
		return Output{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.versions, c.path)
	s.changed.add(s.relative(c.path))
	return textOutput("Deleted %s.", s.relative(c.path))
}
